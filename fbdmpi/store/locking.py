"""One job at a time in a folder, in a way that a killed job does not leave it locked.

`flock` is exact, but many clusters' file systems lack it or keep it within one host. So a job also holds a claim: an
empty file, named after its host and process, that it keeps touching. A claim that is no longer touched is removed by
the next job. Should its holder have been only suspended, it finds that out before it saves.
"""

import fcntl
import os
import random
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from fbdmpi.errors import InputError

LOCK = "fbdmpi.lock"
CLAIM = f"{LOCK}."  # and then HOST.PID
TOUCH_EVERY, LEASE = 2.0, 60.0  # seconds: a claim lapses when it has not been touched for the lease
TRIES, PAUSE = 10, 0.03


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder if need be."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            has_flock = _hold_flock(stack.enter_context((folder / LOCK).open("ab")), folder)
            claim = _claim(folder, has_flock)
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}. Give another --out.") from None
        stack.enter_context(_kept_fresh(claim))
        yield


def is_locked(folder: Path) -> bool:
    """Without waiting, so a job that was killed on another host counts until its claim lapses."""
    try:
        with (folder / LOCK).open("rb") as lock:
            has_flock = _try_flock(lock, fcntl.LOCK_SH)
        claims = [claim for claim in _claims(folder) if not _died_here(claim, has_flock)]
    except OSError as error:  # it is held; or else no job has run here, or this is no folder
        return isinstance(error, BlockingIOError)
    return any(time.time() - (_touched(claim) or 0) < LEASE for claim in claims)


def is_taken_over(folder: Path) -> bool:
    """Whether another job has the folder in the place of this one."""
    claims = _claims(folder)
    return bool(claims) and _own_claim(folder) not in claims


def _busy(folder: Path) -> InputError:
    return InputError(f"Another job is running in {folder}. Let it end, or give another --out.")


def _hold_flock(lock: BinaryIO, folder: Path) -> bool:
    for _ in range(TRIES):
        with suppress(BlockingIOError):
            return _try_flock(lock, fcntl.LOCK_EX)
        time.sleep(PAUSE)  # `is_locked` holds it for an instant
    raise _busy(folder)


def _try_flock(lock: BinaryIO, kind: int) -> bool:
    """Whether the file system has such locks. Raises BlockingIOError if another job holds this one."""
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:  # Lustre says ENOSYS, NFS says ENOLCK, and Cray's DVS says 524, which has no name
        return False
    return True


def _claim(folder: Path, has_flock: bool) -> Path:
    """Each job makes its claim before it looks for others, so of two that start together at least one steps back."""
    own = _own_claim(folder)
    for _ in range(TRIES):
        try:
            own.touch(exist_ok=False)
        except FileExistsError:
            now, others = time.time(), [own]
        else:
            now, others = own.stat().st_mtime, [claim for claim in _claims(folder) if claim != own]
            if not others:
                return own
            own.unlink(missing_ok=True)
        for claim in others:
            if not _died_here(claim, has_flock) and _is_touched_again(claim, now):
                raise _busy(folder)
            claim.unlink(missing_ok=True)
        time.sleep(random.uniform(0, 2 * PAUSE))
    raise _busy(folder)


def _died_here(claim: Path, has_flock: bool) -> bool:
    host, _, process = claim.name.removeprefix(CLAIM).rpartition(".")
    if host != _host() or not process.isdecimal():
        return False
    try:
        os.kill(int(process), 0)  # sends nothing
    except OSError as error:
        return has_flock or isinstance(error, ProcessLookupError)
    return has_flock  # which the job would still hold


def _is_touched_again(claim: Path, now: float) -> bool:
    """Waits for the rest of its lease. `now` is by the file system's clock, from which this host's may differ."""
    if (first := _touched(claim)) is None:
        return False
    deadline = time.monotonic() + LEASE - max(now - first, 0)
    while (latest := _touched(claim)) == first and time.monotonic() < deadline:
        time.sleep(TOUCH_EVERY / 10)
    return latest not in (first, None)


def _touched(claim: Path) -> float | None:
    """None if it has gone. It is opened, since NFS would otherwise answer from its cache."""
    try:
        with claim.open("rb") as file:
            return os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        return None


@contextmanager
def _kept_fresh(claim: Path) -> Iterator[None]:
    released = threading.Event()

    def touch() -> None:
        while not released.wait(TOUCH_EVERY):
            with suppress(OSError):
                os.utime(claim)

    try:
        threading.Thread(target=touch, daemon=True).start()
        yield
    finally:
        released.set()
        with suppress(OSError):
            claim.unlink()


@cache
def _host() -> str:
    """As it was at first: a laptop's name can change with its network."""
    return socket.gethostname()


def _own_claim(folder: Path) -> Path:
    return folder / f"{CLAIM}{_host()}.{os.getpid()}"


def _claims(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.name.startswith(CLAIM)]
