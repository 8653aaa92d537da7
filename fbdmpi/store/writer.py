"""Writing a run. Renaming a checkpoint into place is the only commit: a kill at any moment leaves a sound store."""

import errno
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fbdmpi.errors import InputError
from fbdmpi.store import files
from fbdmpi.store.documents import encode
from fbdmpi.store.reader import Store, is_run
from fbdmpi.store.records import Block, Checkpoint, Header, Segment, State, join

SEGMENT_BYTES = 24 << 20  # merging stops here, which bounds memory and the cost of a checkpoint


def require_unused(folder: Path) -> None:
    """Refuses a folder that holds anything but the remains of a launch killed before its first checkpoint."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder. Give another --out.")
    remains = {files.LOCK, files.UNFINISHED, *files.listing(folder, "analysis")}
    if others := sorted(path.name for path in folder.iterdir() if path.name not in remains):
        raise InputError(
            f"{folder} is not empty (it holds {others[0]}) and has no checkpoint to resume from. Give another --out."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder if need be. The system drops the lock when the process ends, however it ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / files.LOCK).open("ab")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Give another --out.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another job is running in {folder}. Let it end, or give another --out.") from None
        except OSError as error:
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):  # some clusters mount without locks
                raise
        yield


def create(folder: Path, header: Header, state: State) -> None:
    """A store of no samples, in a folder that the caller has locked."""
    if is_run(folder):
        raise InputError(f"Another job has just started a run in {folder}. Give another --out.")
    header_file = files.write(folder, "analysis", encode(header), compress=True)
    files.write(folder, _checkpoint_stem(0), encode(Checkpoint(header_file, (), state)))


class Writer(Store):
    """A store that grows. The caller holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._pending: list[Block] = []
        self._pending_bytes = 0

    @property
    def is_full(self) -> bool:
        """Whether so many samples wait in memory that it is time to commit."""
        return self._pending_bytes >= SEGMENT_BYTES // 2

    def append(self, block: Block) -> None:
        self._pending.append(block)
        self._pending_bytes += block.nbytes

    def commit(self, state: State) -> None:
        """Saves the appended samples, with the state of the sampler at the last of them."""
        previous_file, previous = self.checkpoint_file, self.checkpoint
        checkpoint = Checkpoint(previous.header_file, self._write_pending(), state)
        number = int(files.name_part(files.listing(self.folder, "checkpoint")[0], "number")) + 1
        self.checkpoint_file = files.write(self.folder, _checkpoint_stem(number), encode(checkpoint))
        self.checkpoint, self._pending, self._pending_bytes = checkpoint, [], 0
        live = {segment.file for segment in previous.segments + checkpoint.segments}
        self._remove_all_but(live | {checkpoint.header_file, previous_file, self.checkpoint_file})

    def _write_pending(self) -> tuple[Segment, ...]:
        """New samples absorb earlier segments of about their size, so the small ones stay few."""
        segments, blocks = list(self.checkpoint.segments), list(self._pending)
        if not blocks:
            return tuple(segments)
        stop = blocks[-1].stop
        most = SEGMENT_BYTES * (stop - blocks[0].start) // self._pending_bytes
        while segments:
            last = segments[-1]
            if last.stop - last.start > 2 * (stop - last.stop) or stop - last.start > most:
                break
            blocks.insert(0, self.read_segment(segments.pop()))
        block = join(blocks, axis=1)
        blocks.clear()
        name = files.write(self.folder, f"samples-{block.start:012d}", block.arrays)
        return (*segments, Segment(name, block.start, stop))

    def _remove_all_but(self, live: set[str]) -> None:
        for path in list(self.folder.iterdir()):
            if files.NAME.fullmatch(path.name) and path.name not in live:
                path.unlink()


def _checkpoint_stem(number: int) -> str:
    return f"checkpoint-{number:09d}"
