"""One analysis under a list of changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from engine.analyses import TINY
from typer.testing import CliRunner

import fbdmpi
from fbdmpi.cli import app
from fbdmpi.errors import InputError
from fbdmpi.stop import Stop
from fbdmpi.variants.dates import Dates, Sweep
from fbdmpi.variants.job import checked_plans
from fbdmpi.variants.plans import Request

CHANGES = """
strict:
  clock: {model: strict}
from an origin:
  tree: {origin_age: uniform(70, 90), turnover: beta(2, 2)}
uniform:
  tree: {prior: uniform}
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(TINY, tmp_path / "tiny"))
    Path("changes.yaml").write_text(CHANGES)
    text = (
        Path("lognormal.yaml")
        .read_text()
        .replace("[A, B], monophyly: none", "[A, B], monophyly: extant, age: uniform(1, 15)")
    )
    Path("a.yaml").write_text(text)


def analyses(source="a.yaml", **request):
    return {plan.name: plan.analysis() for plan in checked_plans(Request(Path(source), Path("out"), **request), Stop())}


def test_each_change_gives_the_analysis_that_it_names():
    settings = ["tree.extant_fraction=0.1", "partitions.dna.model=HKY+G", "clades.AB.age="]
    found = analyses(changes=Path("changes.yaml"), settings=settings, each_fossil=True, each_calibration=True)
    unchanged = found["unchanged"]
    assert found["strict"].clocks[0].model.options == {"rate": unchanged.clocks[0].model.options["rate"]}
    assert (found["from an origin"].root_age, found["from an origin"].origin_age.arguments) == (None, (70, 90))
    assert found["from an origin"].tree_prior.options["turnover"].family == "beta"
    assert (found["uniform"].tree_prior.name, found["uniform"].root_age) == ("uniform", unchanged.root_age)
    assert found[settings[0]].tree_prior.options["extant_fraction"] == 0.1
    assert [each.model.name for each in found[settings[1]].partitions] == ["HKY+G4", "Mk"]
    assert [taxon.name for taxon in found["without F1"].taxa] == ["A", "B", "C", "F2"]
    assert (
        unchanged.clades[0].age and not found["uncalibrated AB"].clades[0].age and not found[settings[2]].clades[0].age
    )
    assert len(found) == 10


def test_taxa_are_dropped_beside_those_of_the_file():
    Path("b.yaml").write_text(Path("a.yaml").read_text() + "drop_taxa: [F2]\n")
    assert [taxon.name for taxon in analyses("b.yaml", without=["F1"])["without F1"].taxa] == ["A", "B", "C"]


def test_the_file_of_another_program_is_changed_too():
    Path("mb.nex").write_text(
        "#NEXUS\nbegin data; dimensions ntax=3 nchar=4; format datatype=dna; matrix\nA ACGT\nB ACGA\nC ACTA\n; end;\n"
        "begin mrbayes; prset brlenspr=clock:uniform treeagepr=gamma(4,1) clockratepr=exponential(1) "
        "clockvarpr=igr; mcmc; end;\n"
    )
    found = analyses("mb.nex", settings=["clock.model=strict"])
    assert [each.clocks[0].model.name for each in found.values()] == [found["unchanged"].clocks[0].model.name, "strict"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({}, "There is no change to try"),
        ({"settings": ["strict"]}, "--set strict: write keys"),
        ({"settings": ["clock.model=strikt"]}, "Under the change clock.model=strikt: a.yaml, clock.model: this must"),
        ({"settings": ["clock.varience="]}, "no clock.varience to remove. Did you mean variance"),
        ({"settings": ["clock.model=lognormal"]}, "leaves a.yaml as it is"),
        ({"without": ["F3"]}, "Under the change without F3"),
        ({"changes": "clock: strict"}, "line 1, clock: put keys of the analysis file under this"),
        ({"changes": "[a, b]"}, "give each change a name"),
        ({"changes": "a b: {drop_taxa: [F1]}\nA/b: {drop_taxa: [F2]}"}, "would share A_b.run"),
        ({"without": ["F1"], "ancestors": [["A", "F1"]]}, "no taxon or clade F1"),
        ({"source": "constant.yaml", "each_calibration": True}, "calibrates no clade"),
    ],
)
def test_bad_changes_are_refused_before_any_run(request_, message):
    with pytest.raises(InputError, match=message):
        analyses(**request_)


def test_a_name_cannot_leave_the_folder():
    plans = checked_plans(Request(Path("a.yaml"), Path("out"), "../..: {drop_taxa: [F1]}"), Stop())
    assert plans[1].folder == "change.run"


def test_a_shift_counts_if_it_is_large_and_beyond_chance():
    def dates(median, ess):
        root = {"median": median, "hpd_low": median - 20, "hpd_high": median + 20, "ess": ess}
        return Dates(Path(), {"root": root}, ess > 100, "")

    found = Sweep({"unchanged": dates(50, 400), "far": dates(62, 400), "near": dates(55, 400), "rough": dates(62, 5)})
    assert found.table()["moved"].tolist() == ["", "yes", "no", "no"]
    assert found.table()["error"][1] == pytest.approx(1.253 * 40 / 3.92 * (2 / 400) ** 0.5)
    assert found.text == "Ages move under 1 of the 3 changes: far (root by +12)."
    assert found.verdict.text.startswith("NOT CONVERGED: rough.")


def test_dates_stand_side_by_side_and_a_baseline_is_not_run_again():
    options = {"seed": 1, "samples": 150, "quiet": True}
    baseline = fbdmpi.run("constant.yaml", "constant.run", review=False, **options)
    changes = {"older": {"tree": {"root_age": "uniform(100, 110)"}}}
    found = fbdmpi.sweep("constant.yaml", "out", changes, baseline="constant.run", **options)
    first, second = (each for each in found.table().records() if each["clade"] == "root")
    assert first["median"] == baseline.clades()["median"][0]
    assert 100 < second["median"] == fbdmpi.Result(found.folders["older"]).clades()["median"][0] < 110
    assert (second["shift"], second["moved"]) == (second["median"] - first["median"], "yes")
    assert Path("out/dates.tsv").read_text() == found.table().tsv() and not Path("out/unchanged.run").exists()
    with pytest.raises(InputError, match="is not a run of a.yaml"):
        fbdmpi.sweep("a.yaml", "out", changes, baseline="constant.run", **options)


@pytest.mark.slow
def test_an_array_two_ranks_and_one_process_give_the_same_dates(tmp_path, monkeypatch):
    """With stand-ins for SLURM's commands."""
    stand_ins = {
        "sbatch": "echo 7",
        "squeue": "echo 1:00:00",
        "srun": 'while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"',
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    arguments = ["constant.yaml", "--without", "F1", "--seed", "1", "--samples", "60"]
    text = CliRunner().invoke(app, ["submit", "--sweep", *arguments, "--ranks", "1"], catch_exceptions=False).stdout
    assert "fbdmpi sweep constant.yaml --without F1" in text
    assert "#SBATCH --array=1-2\n" in Path("constant.sbatch").read_text()
    for task in "21":
        job = {"SLURM_JOB_ID": "7", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": task, "SLURM_NTASKS": "1"}
        subprocess.run(["bash", "constant.sbatch"], env=os.environ | job, check=True)
    saved = sorted(Path("constant.sweep").glob("*/checkpoint*"))
    subprocess.run([sys.executable, "-m", "fbdmpi", "sweep", *arguments], check=True)
    assert len(saved) >= 2 and sorted(Path("constant.sweep").glob("*/checkpoint*")) == saved
    ranks = 2 if shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec") else 1
    found = fbdmpi.sweep("constant.yaml", "ranks", without="F1", seed=1, samples=60, ranks=ranks, quiet=True)
    assert found.table().tsv() == Path("constant.sweep/dates.tsv").read_text()


def test_a_key_takes_the_place_of_its_rival():
    settings = ["tree.living_species=30", "clock.log_sd=0.4"]
    found = analyses(settings=settings)
    assert found[settings[0]].tree_prior.options["extant_fraction"] == pytest.approx(0.1)
    assert set(found[settings[1]].clocks[0].model.options) == {"rate", "log_sd"}
