"""Writing a run. Renaming a checkpoint into place is the only commit: a kill at any moment leaves a sound store."""

import errno
import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fbdmpi.errors import InputError
from fbdmpi.store import archive, files
from fbdmpi.store.documents import encode
from fbdmpi.store.packing import OUTLINE, TREES, Packed, join_packed
from fbdmpi.store.reader import Store, is_run
from fbdmpi.store.records import Checkpoint, Header, Segment, State

SEGMENT_BYTES = 16 << 20  # merging stops here, which bounds memory and the cost of a checkpoint
MOST_SEGMENTS = 24  # older ones go to the archive
LARGE_TREE = 500  # nodes
LOCK_TRIES, LOCK_PAUSE = 10, 0.03  # `is_locked` holds the lock for an instant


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
        for _ in range(LOCK_TRIES):
            if _take(lock, fcntl.LOCK_EX):
                yield
                return
            time.sleep(LOCK_PAUSE)
    raise InputError(f"Another job is running in {folder}. Let it end, or give another --out.")


def is_locked(folder: Path) -> bool:
    try:
        with (folder / files.LOCK).open("rb") as lock:
            return not _take(lock, fcntl.LOCK_SH)
    except OSError:  # no job has run here, or this is no folder
        return False


def _take(lock: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):  # some clusters mount without locks
            raise
    return True


def create(folder: Path, header: Header, state: State) -> None:
    """A store of no samples, in a folder that the caller has locked."""
    if is_run(folder):
        raise InputError(f"Another job has just started a run in {folder}. Give another --out.")
    datasets = encode(header)
    header_file = files.write(folder, "analysis", datasets, compressed=datasets)
    files.write(folder, _checkpoint_stem(0), encode(Checkpoint(header_file, (), state)))


class Writer(Store):
    """A store that grows. The caller holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._pending: list[Packed] = []
        self._pending_bytes = 0
        self._newest = (*self.damaged, self.checkpoint_file)[0]

    @property
    def is_full(self) -> bool:
        """Whether so many samples wait in memory that it is time to commit."""
        return self._pending_bytes >= SEGMENT_BYTES // 2

    def verify(self) -> None:
        """Names damage before more work is built on it. The archive is only measured, so the cost is bounded."""
        archive.require_whole(self.folder, self.checkpoint.archive_bytes)
        for path in (self.folder / name for segment in self.checkpoint.segments for name in segment.files):
            if not path.exists():
                raise files.DamagedFile(path, "is missing")
            files.verified(path)

    def append(self, packed: Packed) -> None:
        self._pending.append(packed)
        self._pending_bytes += packed.nbytes

    def commit(self, state: State) -> None:
        """Saves the appended samples, with the state of the sampler at the last of them."""
        if files.listing(self.folder, "checkpoint")[:1] != [self._newest]:  # where locks do not reach across nodes
            raise InputError(f"Another job is writing to {self.folder}, or has removed its files. This one gives way.")
        previous_file, previous = self.checkpoint_file, self.checkpoint
        segments, archive_bytes = self._archive_oldest(self._write_pending())
        checkpoint = Checkpoint(previous.header_file, segments, state, archive_bytes)
        stem = _checkpoint_stem(int(files.name_part(self._newest, "number")) + 1)
        self.checkpoint_file = self._newest = files.write(self.folder, stem, encode(checkpoint))
        self.checkpoint, self._pending, self._pending_bytes = checkpoint, [], 0
        live = {name for segment in previous.segments + segments for name in segment.files}
        self._remove_all_but(live | {checkpoint.header_file, previous_file, self.checkpoint_file})

    def _write_pending(self) -> tuple[Segment, ...]:
        """New samples absorb earlier segments of about their size, so the small ones stay few."""
        segments, parts = list(self.checkpoint.segments), list(self._pending)
        if not parts:
            return tuple(segments)
        stop = parts[-1].numbers.stop
        most = SEGMENT_BYTES * (stop - parts[0].numbers.start) // self._pending_bytes
        while segments:
            last = segments[-1]
            if last.stop - last.start > 2 * (stop - last.stop) or stop - last.start > most:
                break
            parts.insert(0, self._read_segment(segments.pop(), {}, trees=True))
        packed = join_packed(parts, axis=1)
        parts.clear()
        start = packed.numbers.start
        # Compression saves a sixth. Small trees are sampled so quickly that it would be a large share of their time.
        compressed = TREES if packed.arrays["parent"].shape[2] >= LARGE_TREE else ()
        outline, trees = (
            files.write(self.folder, f"{kind}-{start:012d}", packed.datasets(names), compressed)
            for kind, names in (("samples", OUTLINE), ("trees", TREES))
        )
        return (*segments, Segment(outline, start, stop, trees))

    def _archive_oldest(self, segments: tuple[Segment, ...]) -> tuple[tuple[Segment, ...], int]:
        """The segments that stay, and the archive's length. Two at a time outpace the one that a commit adds."""
        end, count = self.checkpoint.archive_bytes, min(len(segments) - MOST_SEGMENTS, 2)
        if count <= 0:
            return segments, end
        return segments[count:], archive.add(self.folder, end, [name for old in segments[:count] for name in old.files])

    def _remove_all_but(self, live: set[str]) -> None:
        for path in list(self.folder.iterdir()):
            if files.NAME.fullmatch(path.name) and path.name not in live:
                path.unlink()


def _checkpoint_stem(number: int) -> str:
    return f"checkpoint-{number:09d}"
