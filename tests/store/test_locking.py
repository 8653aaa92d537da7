"""One job at a time, on file systems with and without `flock`. A claim of another host's stands for a job there."""

import errno
import fcntl
import os
import stat
import threading
import time
from pathlib import Path

import pytest
from runs.jobs import ENDLESS, HEATED, call, enter_small_analysis, patched, started, wait_for_progress
from store.made_up import between, new_store, random_block, save

from fbdmpi.errors import InputError
from fbdmpi.store import files, locking
from fbdmpi.store.locking import is_locked, locked
from fbdmpi.store.reader import Store

BLOCK = random_block(30)
ON_DVS = """
import fcntl
def flock(*arguments):
    raise OSError(524, os.strerror(524))
fcntl.flock = flock
"""


@pytest.fixture(params=[None, 524, errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP])
def any_file_system(request, monkeypatch):
    def flock(*arguments):
        raise OSError(request.param, os.strerror(request.param))

    if request.param:
        monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(locking, "TOUCH_EVERY", 0.02)


def claim_from_afar(folder, age=0.0):
    (folder / locking.LOCK).touch()
    claim = folder / f"{locking.CLAIM}far.example.12"
    claim.touch()
    os.utime(claim, (time.time() - age,) * 2)
    return claim


def test_only_one_job_holds_a_folder(tmp_path, any_file_system):
    with locked(tmp_path):
        with pytest.raises(InputError, match="Another job"), locked(tmp_path):
            pass
        assert is_locked(tmp_path)
    assert not is_locked(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [locking.LOCK]


def test_a_job_on_another_host_holds_it_though_flock_does_not_reach_there(tmp_path, any_file_system):
    with locking._kept_fresh(claim_from_afar(tmp_path)):
        with pytest.raises(InputError, match="Another job"), locked(tmp_path):
            pass
        assert is_locked(tmp_path)


@pytest.mark.parametrize("age", [-3600, 0, 3600])
def test_the_claim_of_a_job_killed_on_another_host_lapses(tmp_path, any_file_system, monkeypatch, age):
    monkeypatch.setattr(locking, "LEASE", 0.1)
    claim = claim_from_afar(tmp_path, age)
    with locked(tmp_path):
        assert not claim.exists()


def test_of_jobs_that_start_together_one_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "TOUCH_EVERY", 0.02)
    monkeypatch.setattr(locking, "_try_flock", lambda *_: False)
    monkeypatch.setattr(locking, "_host", lambda: threading.current_thread().name)
    ready, decided, outcomes = threading.Barrier(4), threading.Barrier(4), []

    def launch():
        ready.wait()
        try:
            with locked(tmp_path):
                outcomes.append("ran")
                decided.wait()
        except InputError:
            outcomes.append("refused")
            decided.wait()

    jobs = [threading.Thread(target=launch) for _ in range(4)]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert sorted(outcomes) == ["ran", "refused", "refused", "refused"]


@pytest.mark.parametrize("while_saving", [False, True])
def test_a_job_that_was_taken_for_dead_saves_no_more(tmp_path, monkeypatch, while_saving):
    write = files.write

    def take_over():
        locking._own_claim(tmp_path).unlink(missing_ok=True)
        claim_from_afar(tmp_path)

    with locked(tmp_path):
        store = save(new_store(tmp_path), between(BLOCK, 0, 10))
        if while_saving:
            monkeypatch.setattr(files, "write", lambda *arguments: take_over() or write(*arguments))
        else:
            take_over()
        with pytest.raises(InputError, match="gives way"):
            save(store, between(BLOCK, 10, 20))
    assert Store(tmp_path).values().shape[1] == 10


def test_without_flock_a_second_launch_is_refused_and_a_killed_run_resumes(tmp_path, monkeypatch):
    enter_small_analysis(tmp_path, monkeypatch)
    with started(*HEATED, *ENDLESS, program=patched(ON_DVS)) as job:
        wait_for_progress(job)
        assert "Another job" in call(*HEATED, program=patched(ON_DVS), status=2)[1]
    samples = Store(Path("small.run")).checkpoint.samples + 10
    assert list(tmp_path.glob(f"small.run/{locking.CLAIM}*"))
    never_lapsing = ON_DVS + "from fbdmpi.store import locking\nlocking.LEASE = 1e6"
    call(*HEATED, "--samples", samples, program=patched(never_lapsing))
    assert Store(Path("small.run")).checkpoint.samples == samples


@pytest.mark.parametrize("number", [errno.EINVAL, errno.EOPNOTSUPP, 524])
def test_a_folder_that_cannot_be_synced_takes_a_run(tmp_path, monkeypatch, number):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", fsync)
    save(new_store(tmp_path), BLOCK)
    assert Store(tmp_path).values().shape[1] == 30


def test_a_job_keeps_its_folder_when_the_host_changes_its_name(tmp_path, monkeypatch):
    with locked(tmp_path):
        monkeypatch.setattr(locking.socket, "gethostname", lambda: "on.another.network")
        assert not locking.is_taken_over(tmp_path)
