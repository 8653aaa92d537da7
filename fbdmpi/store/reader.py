"""Reading a run. It takes no lock, so it works while the run goes on."""

from collections.abc import Iterator
from pathlib import Path

from fbdmpi.errors import InputError
from fbdmpi.store import files
from fbdmpi.store.documents import decode
from fbdmpi.store.records import Block, Checkpoint, Header, Segment


def is_run(folder: Path) -> bool:
    return folder.is_dir() and bool(files.listing(folder, "checkpoint"))


class Store:
    """A run as of its latest sound checkpoint."""

    def __init__(self, folder: Path) -> None:
        if not is_run(folder):
            raise InputError(f"{folder} is not a run: it has no checkpoint. Name the output folder of `fbdmpi run`.")
        self.folder = folder
        self.checkpoint_file, self.checkpoint, self.damaged = _latest_checkpoint(folder)
        try:
            self.header: Header = decode(files.read(folder / self.checkpoint.header_file))
        except FileNotFoundError:
            raise files.DamagedFile(folder / self.checkpoint.header_file, "is missing") from None

    @property
    def identity(self) -> str:
        """Tells runs of different analyses or seeds apart."""
        return files.name_part(self.checkpoint.header_file, "checksum")

    @property
    def warnings(self) -> list[str]:
        return [f"{self.folder / name} is damaged: using the checkpoint before it." for name in self.damaged]

    def read_segment(self, segment: Segment) -> Block:
        return Block(segment.start, **files.read(self.folder / segment.file))

    def blocks(self) -> Iterator[Block]:
        """Every sample in order, one segment in memory at a time."""
        segments, done, total = self.checkpoint.segments, 0, self.checkpoint.samples
        while done < total:
            segment = next(segment for segment in segments if segment.stop > done)
            try:
                block = self.read_segment(segment).between(done, total)
            except FileNotFoundError:
                # A running job may have merged it into a larger one.
                _, latest, _ = _latest_checkpoint(self.folder)
                if segment in latest.segments or latest.samples < total:
                    raise files.DamagedFile(self.folder / segment.file, "is missing") from None
                segments = latest.segments
                continue
            done = block.stop
            yield block


def _latest_checkpoint(folder: Path) -> tuple[str, Checkpoint, list[str]]:
    """Its name, its content, and the names of later ones that are damaged."""
    names = files.listing(folder, "checkpoint")
    for position, name in enumerate(names):
        try:
            return name, decode(files.read(folder / name)), names[:position]
        except files.DamagedFile:
            continue
        except FileNotFoundError:
            if files.listing(folder, "checkpoint") != names:  # a running job has moved on
                return _latest_checkpoint(folder)
    raise InputError(f"Every checkpoint in {folder} is damaged. Restore it from a backup, or start in another folder.")
