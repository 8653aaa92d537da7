"""Each model of characters beside its nearest plain one, and beside MrBayes: python -m benchmarks.models [MODEL...]"""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
import yaml
from typer import Argument, Option

from benchmarks import tables
from benchmarks.ages import Estimate, estimate
from benchmarks.efficiency import Trace
from benchmarks.imported_likelihood import compare
from benchmarks.jobs import Job
from benchmarks.mrbayes import RUNS, read_logs
from benchmarks.race import Fbdmpi
from benchmarks.scratch import new_folder
from benchmarks.tables import Row, rounded
from fbdmpi.simulation.simulate import simulate
from fbdmpi.store.reader import Store
from fbdmpi.summaries.traces import BURN_IN_PARTS, default_burn_in

TAXA, SAMPLE_EVERY, COMPARED_GENERATIONS = 16, 100, 2000
ERRORS, TOLERANCE = 4, 0.001  # within which two means agree, and two log likelihoods
BIASED = "Splitmerge2(Revmat)"  # without data, it does not give the groupings their prior
COMMON = 0.02  # a model with this probability under either program is compared
TREE = {"root_age": 100, "diversification": 0.02, "turnover": 0.2, "fossil_proportion": 0, "extant_fraction": 1}
DATING = {"tree": {"prior": "uniform", "root_age": "uniform(90, 110)"}, "unlisted_taxa": "extant"}
CLOCK = {"model": "strict", "rate": "lognormal(mu=-6, sigma=1)"}
BLOCK = "prset brlenspr=clock:uniform treeagepr=uniform(90,110) clockratepr=lognormal(-6,1);"
DATA: dict[str, dict[str, Any]] = {  # by the plain model, under which they are simulated
    "GTR+G": {"sites": 600, "shape": 0.7, "exchangeabilities": [1, 4, 1.4, 1, 5, 1], "frequencies": "dirichlet(20)"},
    "WAG+G": {"sites": 40, "shape": 0.7},  # few, so that several matrices are likely
    "Mk": {"sites": 150},
    "Binary": {"sites": 300, "frequencies": [0.6, 0.4]},
    "Brownian": {"sites": 150},
}
TYPES = {"GTR+G": "dna", "WAG+G": "protein"}

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@dataclass(frozen=True)
class Case:
    nearest: str
    commands: str = ""  # if MrBayes has it
    choice: str = ""  # the column of the sampled model
    data: str = ""  # unless they are the nearest model's


CASES = {
    "AveragedGTR+G": Case("GTR+G", "lset nst=mixed rates=gamma;", "grouping"),
    "bModelTest": Case("GTR+G"),
    "GTR+R": Case("GTR+G"),
    "GTR+G+COV": Case("GTR+G", "lset nst=6 rates=gamma covarion=yes;"),
    "AveragedProtein+G": Case("WAG+G", "lset rates=gamma; prset aamodelpr=mixed;", "matrix"),
    "AsymmetricMk": Case("Mk", "lset coding=variable; prset symdirihyperpr=fixed(2);"),
    "BinaryCovarion": Case("Binary"),
    "Brownian": Case("Mk", data="Brownian"),
}


@dataclass(frozen=True)
class Run:
    seconds: float
    traces: dict[str, Trace]  # after the burn-in

    @property
    def watched(self) -> dict[str, Estimate]:
        """What both programs log alike."""
        return {name: estimate(self.traces[name]) for name in ("log_likelihood", "clock_rate", "root_age")}

    @property
    def speed(self) -> float:
        return min(each.ess for each in self.watched.values()) / self.seconds


def simulated(plain: str, folder: Path, seed: int) -> Path:
    """Returns the data file."""
    recipe = {"tree": TREE, "require": {"extant": [TAXA, TAXA]}, "clock": {"model": "strict", "rate": 0.003}}
    path = simulate(recipe | {"partitions": {"m": {"model": plain, **DATA[plain]}}}, seed=seed).write(folder)
    (name,) = np.ravel(yaml.safe_load(path.read_text())["data"])
    return folder / str(name)


def as_yaml(data: Path, model: str) -> Path:
    path = data.with_name(f"{model}.yaml")
    path.write_text(yaml.safe_dump({"data": data.name, "partitions": {"m": {"model": model}}, "clock": CLOCK} | DATING))
    return path


def as_block(data: Path, case: Case) -> str:
    text = data.read_text()
    if case.nearest in TYPES:
        rows = [each.split() for each in text.split(">")[1:]]
        matrix = "".join(f"{name} {''.join(lines)}\n" for name, *lines in rows)
        head = f"dimensions ntax={TAXA} nchar={DATA[case.nearest]['sites']}; format datatype={TYPES[case.nearest]};"
        text = f"#NEXUS\nbegin data; {head} matrix\n{matrix};\nend;\n"
    return f"{text}begin mrbayes; {case.commands} {BLOCK} mcmc; end;\n"


def ours(analysis: Path, seconds: int, seed: int) -> Run:
    program = Fbdmpi("fbdmpi", analysis, analysis.with_suffix(".ours"), seconds, seed)
    used = program.start().wait().seconds
    store = Store(program.run)
    values = store.values(default_burn_in(store.samples, store.warmup_samples)).transpose(2, 0, 1)
    return Run(used, {name.rpartition(".")[2]: each for name, each in zip(store.header.columns, values, strict=True)})


def theirs(block: str, folder: Path, seconds: int, seed: int) -> Run:
    """On its own kernels, which for so few sites are the fastest, and the only ones right for covarions."""
    options = f"nruns={RUNS} nchains=1 ngen=2000000000 samplefreq={SAMPLE_EVERY} printfreq=1000000 mcmcdiagn=no"
    settings = f"set autoclose=yes nowarn=yes quitonerror=yes usebeagle=no seed={seed} swapseed={seed};"
    folder.mkdir()
    moves = f"propset {BIASED}$prob=0;" if "nst=mixed" in block else ""
    (folder / "mb.nex").write_text(block.replace(" mcmc;", f" {settings} mcmcp {options} checkpoint=no; {moves} mcmc;"))
    used = Job(["mb", "mb.nex"], folder, [0], seconds).wait().seconds
    traces = {name: each[:, each.shape[1] // BURN_IN_PARTS :] for name, each in read_logs(folder / "mb.nex").items()}
    if "gtrsubmodel" in traces:
        traces["grouping"] = np.apply_along_axis(
            _grouping, 0, [traces[name] for name in traces if name.startswith("r(")]
        )
    if "aamodel" in traces:
        traces["matrix"] = traces["aamodel"]
    rate = traces["clockrate"]
    return Run(used, traces | {"log_likelihood": traces["LnL"], "clock_rate": rate, "root_age": traces["TH"] / rate})


def _grouping(rates: Trace) -> int:
    """Its six digits, as we log it. MrBayes logs its place in a list."""
    distinct = list(dict.fromkeys(rates))
    return int("".join(str(distinct.index(each) + 1) for each in rates))


def agreement(own: Run, other: Run, choice: str) -> Row:
    pairs = list(zip(own.watched.values(), other.watched.values(), strict=True))
    models = []
    if choice:
        one, two = own.traces[choice], other.traces[choice]
        common = (each for each in np.union1d(one, two) if max((one == each).mean(), (two == each).mean()) > COMMON)
        models = [(estimate(1.0 * (one == each)), estimate(1.0 * (two == each))) for each in common]
    apart = max(abs(a.mean - b.mean) / float(np.hypot(a.error, b.error)) for a, b in pairs + models)
    gap = f"{max(abs(a.mean - b.mean) for a, b in models):.3f} among {len(models)}" if models else ""
    return {"probabilities apart": gap, "most errors apart": f"{apart:.1f}"}


@app.command()
def models(
    names: Annotated[list[str] | None, Argument(metavar="[MODEL...]", help=f"By default {', '.join(CASES)}.")] = None,
    seconds: Annotated[int, Option(min=5, metavar="N", help="MrBayes's CPU time for a model.")] = 60,
    our_seconds: Annotated[int, Option(min=3, metavar="N", help="fbdmpi's.")] = 10,
    seed: Annotated[int, Option(min=1, metavar="N", help="Of the data and both programs.")] = 1,
    scratch: Annotated[Path | None, Option(metavar="DIR", help="Keep the runs in a new folder here.")] = None,
) -> None:
    """The ESS a CPU second, on 16 simulated taxa. 1 if the programs disagree."""
    if unknown := set(names or ()) - set(CASES):
        raise typer.BadParameter(f"there is no case {min(unknown)}. Choose from {', '.join(CASES)}.")
    rows, plain, has_passed = [], dict[str, Run](), True
    with new_folder(scratch) as top:
        for name in dict.fromkeys(names or CASES):
            case = CASES[name]
            if case.nearest not in plain:
                path = as_yaml(simulated(case.nearest, top / case.nearest, seed), case.nearest)
                plain[case.nearest] = ours(path, our_seconds, seed)
            data = simulated(case.data or case.nearest, top / name, seed)
            path = data.with_name("block.nex") if case.commands else as_yaml(data, name)
            if case.commands:
                path.write_text(as_block(data, case))
            own = ours(path, our_seconds, seed)
            row = {"model": name, "ESS/s": rounded(own.speed), "nearest": case.nearest}
            row["against it"] = rounded(own.speed / plain[case.nearest].speed)
            row |= dict.fromkeys(
                ["against MrBayes", "log likelihoods apart", "probabilities apart", "most errors apart"], ""
            )
            if case.commands:
                other = theirs(path.read_text(), top / name / "mb", seconds, seed)
                gap = abs(np.subtract(*compare(path.read_text(), COMPARED_GENERATIONS)))
                row |= {"against MrBayes": rounded(own.speed / other.speed), "log likelihoods apart": f"{gap:.1g}"}
                row |= agreement(own, other, case.choice)
                has_passed &= gap < TOLERANCE and float(row["most errors apart"]) < ERRORS
            rows.append(row)
    print(
        f"{tables.markdown(rows)}Speeds are of the slowest of the log likelihood, the clock's rate and the root's age."
    )
    raise typer.Exit(int(not has_passed))


if __name__ == "__main__":
    app(prog_name="python -m benchmarks.models")
