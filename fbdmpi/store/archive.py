"""Old segments, end to end in one tar file, so that neither the folder nor a checkpoint grows with the run.

It is only ever added to, and a checkpoint says how many of its bytes count.
"""

import os
import tarfile
from contextlib import suppress
from pathlib import Path

from fbdmpi.store import files

Places = dict[str, tuple[int, int]]  # the offset and the size of each file, in order


def add(folder: Path, end: int, names: list[str]) -> int:
    """Copies files of the folder to where the archive ends, and returns its new end."""
    require_whole(folder, end)
    path = folder / files.ARCHIVE
    try:
        with files.writing(path):
            return _write(path, end, names)
    except BaseException:
        with suppress(OSError):  # half a member would fill the disk, and tar would take it for a segment
            os.truncate(path, end)
        raise


def _write(path: Path, end: int, names: list[str]) -> int:
    with path.open("r+b" if end else "wb") as stream:
        stream.seek(end)
        for name in names:
            content, member = files.verified(path.with_name(name)), tarfile.TarInfo(name)
            member.size = len(content)
            stream.writelines([member.tobuf(), content, bytes(-len(content) % tarfile.BLOCKSIZE)])
        end = stream.tell()
        stream.write(bytes(2 * tarfile.BLOCKSIZE))  # tar's mark of the end
        stream.truncate()
        stream.flush()
        files.sync(stream.fileno())
    return end


def require_whole(folder: Path, end: int) -> None:
    path = folder / files.ARCHIVE
    if end and not (path.is_file() and path.stat().st_size >= end):
        raise files.DamagedFile(path, "is missing or cut short")


def places(folder: Path, end: int) -> Places:
    require_whole(folder, end)
    found, offset, path = {}, 0, folder / files.ARCHIVE
    with path.open("rb", buffering=0) as stream:
        while offset < end:
            stream.seek(offset)
            try:
                member = tarfile.TarInfo.frombuf(stream.read(tarfile.BLOCKSIZE), "ascii", "replace")
            except tarfile.HeaderError:
                raise files.DamagedFile(path, f"is damaged at byte {offset:,}") from None
            found[member.name] = offset + tarfile.BLOCKSIZE, member.size
            offset += tarfile.BLOCKSIZE + member.size + -member.size % tarfile.BLOCKSIZE
    return found


def content(folder: Path, offset: int, size: int) -> bytes:
    with (folder / files.ARCHIVE).open("rb") as stream:
        stream.seek(offset)
        return stream.read(size)
