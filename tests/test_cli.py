"""The command line, in processes of its own. Every one has a time limit, since MPI can hang."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import dendropy
import numpy as np
import pytest
from runs.small import ANALYSIS, assert_same_samples, quiet_run, write_analysis
from store.made_up import contents

from fbdmpi.errors import InputError
from fbdmpi.runs import launch
from fbdmpi.runs.stop import Stop
from fbdmpi.store.reader import Store, is_run

LIMIT = 120
FBDMPI = [sys.executable, "-m", "fbdmpi"]
MPIEXEC = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
needs_mpi = pytest.mark.skipif(not MPIEXEC, reason="no MPI")
HEATED = ["run", "small.yaml", "--seed", 1, "--chains", 3]
ENDLESS = ["--samples", 10**9, "--max-time", f"{LIMIT}s", "--checkpoint-every", "0.05s"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_analysis(tmp_path).parent)
    monkeypatch.setenv("PYTHONPATH", str(Path(launch.__file__).parents[2]), prepend=os.pathsep)
    return tmp_path


@contextmanager
def started(*arguments, program=FBDMPI, **environment):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = launch.OPEN_MPI_DEFAULTS | dict(os.environ) | environment
    job = subprocess.Popen([*program, *map(str, arguments)], text=True, env=environment, **pipes)
    try:
        yield job
    finally:
        job.kill()
        job.communicate(timeout=LIMIT)


def ended(job, status):
    out, err = job.communicate(timeout=LIMIT)
    assert job.returncode == status, out + err
    return out, err


def call(*arguments, status=0, **options):
    with started(*arguments, **options) as job:
        return ended(job, status)


def patched(code):
    return [sys.executable, "-c", f"import os, sys\n{code}\nfrom fbdmpi.cli import main\nmain()"]


def wait_for_progress(job, out=Path("small.run"), beyond=0):
    deadline = time.monotonic() + LIMIT
    while not (is_run(out) and Store(out).checkpoint.samples > beyond):
        assert job.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


def assert_as_unbroken(out=Path("small.run"), chains=3):
    quiet_run(Path("small.yaml"), Path("whole"), seed=1, chains=chains, samples=Store(out).checkpoint.samples)
    assert_same_samples(out, Path("whole"))


def test_help_loads_nothing_heavy():
    out, _ = call("run", "--help", program=patched("sys.modules.update(numpy=None, h5py=None, mpi4py=None)"))
    assert "--until-ess" in out


def test_check_prints_the_model_and_writes_nothing(folder):
    before = contents(folder)
    out, _ = call("check", "small.yaml")
    assert "HKY" in out and "MB a chain" in out
    assert contents(folder) == before


def test_run_without_mpi_then_export_without_the_input(folder):
    out, _ = call("run", "small.yaml", "--samples", 20, "--ranks", 1, program=patched("sys.modules['mpi4py'] = None"))
    assert all(part in out for part in ("2 runs of 1 chain", "Age (Ma)", "\nAB ", "95% HPD", "NOT CONVERGED"))
    assert "\x1b" not in out
    for name in ("small.yaml", "dna.fasta"):
        Path(name).unlink()
    call("export", "small.run", "--out", "out")
    lines = Path("out/run2.log").read_text().splitlines()
    log = dict(zip(lines[2].split("\t"), np.loadtxt(lines[3:]).T, strict=True))
    trees = dendropy.TreeList.get(path="out/run2.trees", schema="nexus")
    assert log["state"].tolist() == [sample * log["state"][1] for sample in range(20)]
    assert [tree.max_distance_from_root() for tree in trees] == pytest.approx(log["root_age"], rel=1e-12)
    assert [tree.length() for tree in trees] == pytest.approx(log["tree_length"], rel=1e-12)


@pytest.mark.parametrize("ranks", [1, pytest.param(3, marks=needs_mpi)])
def test_bad_input_gives_one_message_and_no_folder(ranks):
    Path("small.yaml").write_text(ANALYSIS + "colour: red")
    _, err = call("run", "small.yaml", "--ranks", ranks, status=2)
    assert err.count("error:") == 1 and "colour" in err and "Traceback" not in err
    assert not Path("small.run").exists()


def test_a_name_that_the_locale_cannot_show_is_escaped():
    Path("small.yaml").write_text(ANALYSIS.replace("AB:", "Bär:"), encoding="utf-8")
    assert "\nB\\xe4r " in call("run", "small.yaml", "--samples", 20, PYTHONIOENCODING="ascii")[0]


def test_bad_options_are_named():
    assert "--max-time" in call("run", "small.yaml", "--max-time", "soon", status=2)[1]
    assert "not a run" in call("export", ".", "--out", "out", status=2)[1]


def test_the_time_limit_stops_with_a_summary():
    out, _ = call("run", "small.yaml", "--max-time", "0.01s", status=75)
    assert "NOT CONVERGED" in out and "Stopped by the time limit" in out


@needs_mpi
@pytest.mark.parametrize("ranks", [2, 3, 4])
def test_ranks_change_no_sample(ranks):
    out, _ = call(*HEATED, "--samples", 150, "--ranks", ranks)
    assert f"on {ranks} ranks" in out and out.count("swaps accepted") == 2
    assert_as_unbroken()


@needs_mpi
def test_a_launchers_ranks_are_used_and_spare_ones_named():
    out, _ = call("run", "small.yaml", "--seed", 1, "--samples", 50, program=[MPIEXEC, "-n", "4", *FBDMPI])
    assert "1 spare rank will sleep" in out
    assert_as_unbroken(chains=1)


@needs_mpi
def test_signals_and_a_kill_on_changing_ranks_change_no_sample():
    reached = 0
    for ranks, number in ((2, signal.SIGTERM), (1, signal.SIGKILL), (3, signal.SIGUSR1), (1, signal.SIGINT)):
        with started(*HEATED, *ENDLESS, "--ranks", ranks) as job:
            wait_for_progress(job, beyond=reached)
            job.send_signal(number)
            out, _ = ended(job, -number if number == signal.SIGKILL else 75)
        assert "time limit" not in out
        reached = Store(Path("small.run")).checkpoint.samples
    assert_as_unbroken()


@needs_mpi
def test_a_second_job_is_refused_and_ranks_do_not_outlive_their_command():
    with started("run", "small.yaml", *ENDLESS, "--ranks", 2) as job:
        wait_for_progress(job)
        with pytest.raises(InputError, match="Another job"):
            quiet_run(Path("small.yaml"), Path("small.run"), samples=1)
        job.kill()
        assert "Stopped by a signal" in ended(job, -signal.SIGKILL)[0]


@needs_mpi
@pytest.mark.parametrize(("error", "status"), [("RuntimeError", 1), ("errors.InputError", 2)])
def test_a_failure_on_one_rank_ends_the_job(error, status):
    fault = f"""
from fbdmpi import errors
from fbdmpi.runs import launch, slots
def fail(*arguments):
    raise {error}("on " + "purpose")
if launch.launcher_rank() == 1:
    slots.Slots.{"take_swaps" if status == 1 else "__init__"} = fail
"""
    _, err = call("run", "small.yaml", program=[MPIEXEC, "-n", "2", *patched(fault)], status=status)
    assert err.count("on purpose") == 1
    assert Path("small.run").exists() == (status == 1)


@needs_mpi
def test_a_wrong_launcher_is_refused():
    _, err = call("run", "small.yaml", status=2, SLURM_STEP_NUM_TASKS="2")
    assert "each would run the whole job" in err
    assert not Path("small.run").exists()


def test_ranks_without_mpi_name_the_extra(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *arguments, **options: None)
    with pytest.raises(InputError, match="pip install mpich"):
        launch.start_ranks(2, [], Stop())


@pytest.mark.parametrize("status", [0, 1, 2, 75])
def test_the_slurm_job_requeues_only_after_a_stop(folder, status):
    for name, body in (("srun", f'printf "<%s>" "$@"; exit {status}'), ("scontrol", 'echo "$@"')):
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    script, path = Path(__file__).parents[1] / "slurm" / "job.sbatch", f"{folder}{os.pathsep}{os.environ['PATH']}"
    out, _ = call("my file.yaml", program=["bash", str(script)], status=status, PATH=path, SLURM_JOB_ID="7")
    assert "<my file.yaml>" in out and ("requeue 7" in out) == (status == 75)
