"""Writing results into a folder without losing anything that is there."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from fbdmpi.errors import InputError

RECORD = ".fbdmpi-files"  # a line for each file written: its checksum, the run that it came from, and its name


def write_files(folder: Path, files: Mapping[str, str | bytes], source: str) -> list[Path]:
    """Replaces only what was written from the same source and not edited since. A refusal writes nothing."""
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    try:
        known = (folder / RECORD).read_text("utf-8").splitlines() if (folder / RECORD).exists() else []
        for path in filter(Path.exists, (folder / name for name in contents)):
            if (old := path.read_bytes()) != contents[path.name] and _line(path.name, old, source) not in known:
                raise InputError(
                    f"{path} exists, and was edited or not written from this run. Move it, or give another --out."
                )
        folder.mkdir(parents=True, exist_ok=True)
        # The record goes first and keeps its old lines, so that a write that is cut short can be repeated.
        lines = dict.fromkeys([*known, *(_line(name, content, source) for name, content in contents.items())])
        for name, content in {RECORD: "\n".join(lines).encode(), **contents}.items():
            _replace(folder / name, content)
    except OSError as error:
        raise InputError(f"Cannot write to {error.filename or folder}: {error.strerror}. Give another --out.") from None
    return [folder / name for name in contents]


def _line(name: str, content: bytes, source: str) -> str:
    return f"{hashlib.sha256(content).hexdigest()} {source} {name}"


def _replace(path: Path, content: bytes) -> None:
    unfinished = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        unfinished.write_bytes(content)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
