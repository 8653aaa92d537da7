"""fbdmpi against MCMCtree on the exact likelihood: python -m benchmarks.mcmctree [CASE...] --data FOLDER"""

import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy import stats
from typer import Argument, Option

from benchmarks import tables
from benchmarks.efficiency import Trace, ess
from benchmarks.inputs import MissingData
from benchmarks.jobs import Failure, Job
from benchmarks.mcmctree_cases import Case, primates, simulated, write_analysis, write_control
from benchmarks.race import LEAST_ESS, Fbdmpi
from benchmarks.scratch import new_folder
from benchmarks.tables import Row, rounded
from fbdmpi.store.reader import Store
from fbdmpi.summaries.traces import BURN_IN_PARTS

CASES: dict[str, Callable[[Path | None], Case]] = {
    "primates": lambda data: primates(data, is_relaxed=True),
    "primates_strict": lambda data: primates(data, is_relaxed=False),
    "hundred_taxa": lambda data: simulated(100, 1000, is_relaxed=True),
    "hundred_taxa_short": lambda data: simulated(100, 100, is_relaxed=True),
    "hundred_taxa_strict": lambda data: simulated(100, 1000, is_relaxed=False),
}
RUNS = 2
PILOT_SECONDS = 2
FALSE_ALARM = 0.001  # the chance that a case's ages disagree by Monte Carlo error alone

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    ess: float


@dataclass(frozen=True)
class Result:
    seconds: float
    ages: dict[str, Estimate]  # by MCMCtree's names, the root first


def _estimate(trace: Trace) -> Estimate:
    size = ess(trace)
    return Estimate(float(trace.mean()), float(trace.std() / np.sqrt(max(size, 1))), size)


def run_ours(case: Case, folder: Path, seconds: int, seed: int) -> Result:
    usage = Fbdmpi("fbdmpi", write_analysis(case, folder), folder / "ours", seconds, seed).start().wait()
    store = Store(folder / "ours" / "run")
    if not (blocks := [block.values for block in store.blocks()]):
        raise Failure("fbdmpi had not begun to sample. Give more --seconds.")
    values = np.concatenate(blocks, axis=1)
    traces = dict(
        zip(store.header.columns, values[:, values.shape[1] // BURN_IN_PARTS :].transpose(2, 0, 1), strict=True)
    )
    root, *others = (f"t_n{number}" for number in range(len(case.names) + 1, 2 * len(case.names)))
    ages = {root: traces["root_age"]} | {name: traces[f"age({name})"] for name in others}
    return Result(usage.seconds, {name: _estimate(trace) for name, trace in ages.items()})


def run_mcmctree(case: Case, folder: Path, seconds: int, seed: int) -> Result:
    """A pilot, which is not counted, finds the length of a burn-in that takes the same share of the time as ours."""
    limit = max(seconds // RUNS, 1)
    pilot_seconds, pilot = _mcmctree(case, folder / "pilot", seed, 0, PILOT_SECONDS)
    burn_in = round(len(next(iter(pilot.values()))) / pilot_seconds * limit / BURN_IN_PARTS)
    used, logs = zip(
        *(_mcmctree(case, folder / f"run{run}", seed + run, burn_in, limit) for run in range(RUNS)), strict=True
    )
    kept = min(len(next(iter(log.values()))) for log in logs)
    return Result(sum(used), {name: _estimate(np.array([log[name][-kept:] for log in logs])) for name in pilot})


def _mcmctree(case: Case, folder: Path, seed: int, burn_in: int, limit: int) -> tuple[float, dict[str, Trace]]:
    folder.mkdir()
    write_control(case, folder, seed, burn_in)
    usage = Job(["mcmctree", "mcmctree.ctl"], folder, [0], limit).wait()
    log = folder / "mcmc.txt"
    lines = log.read_text().split("\n")[:-1] if log.exists() else []
    if len(lines) < 3:
        raise Failure(f"MCMCtree had not begun to sample after {limit} s. Give more --seconds.")
    columns = zip(lines[0].split(), np.loadtxt(lines[1:]).T, strict=True)
    return usage.seconds, {name: trace for name, trace in columns if name.startswith("t_n")}


def distances(ours: Result, theirs: Result) -> dict[str, float]:
    """Between the mean ages, in Monte Carlo errors."""
    pairs = {name: (own, theirs.ages[name]) for name, own in ours.ages.items()}
    return {name: (a.mean - b.mean) / float(np.hypot(a.error, b.error)) for name, (a, b) in pairs.items()}


def age_rows(case: str, ours: Result, theirs: Result) -> list[Row]:
    def cells(program: str, estimate: Estimate) -> Row:
        return {program: f"{estimate.mean:.5f} ± {estimate.error:.5f}", f"{program}'s ESS": rounded(estimate.ess)}

    return [
        {"case": case, "node": name, **cells("fbdmpi", ours.ages[name]), **cells("MCMCtree", theirs.ages[name])}
        | {"errors apart": f"{distance:+.1f}"}
        for name, distance in distances(ours, theirs).items()
    ]


def summary_row(case: str, ours: Result, theirs: Result) -> Row:
    furthest = max(map(abs, distances(ours, theirs).values()))
    limit = stats.norm.isf(FALSE_ALARM / 2 / len(ours.ages))
    sizes = [np.array([estimate.ess for estimate in result.ages.values()]) for result in (ours, theirs)]
    is_known = min(size.min() for size in sizes) >= LEAST_ESS
    row = {"case": case, "CPU s": f"{ours.seconds:.0f} / {theirs.seconds:.0f}"}
    row["most errors apart"] = f"{furthest:.1f} (limit {limit:.1f})"
    row["ages agree"] = ("yes" if furthest < limit else "no") if is_known else "unknown"
    for name, measure in (("slowest age", np.min), ("median age", np.median)):
        own, other = (float(measure(size)) for size in sizes)
        row[f"ESS, {name}"] = f"{rounded(own)} / {rounded(other)}"
        ratio = own / ours.seconds / (max(other, LEAST_ESS) / theirs.seconds)
        row[f"ratio, {name}"] = "unknown" if own < LEAST_ESS else ">" * (other < LEAST_ESS) + rounded(ratio)
    return row


@app.command(epilog=f"Cases: {', '.join(CASES)}.")
def compare(
    names: Annotated[list[str] | None, Argument(metavar="[CASE...]", show_default=False)] = None,
    data: Annotated[Path | None, Option(metavar="FOLDER", exists=True, help="Searched for PAML's primates.")] = None,
    seconds: Annotated[int, Option(min=2, metavar="N", help="MCMCtree's CPU time on a case.")] = 300,
    our_seconds: Annotated[int, Option(min=2, metavar="N", help="fbdmpi's time on a case.")] = 60,
    seed: Annotated[int, Option(min=1, metavar="N", help="Of both programs.")] = 1,
    out: Annotated[Path, Option(metavar="DIR", help="Where the tables are saved.")] = Path("build/benchmarks"),
    scratch: Annotated[Path | None, Option(metavar="DIR", help="Keep inputs and runs in a new folder here.")] = None,
) -> None:
    """Compare node ages, and their ESS a CPU second, with MCMCtree's. The status is 1 if any ages disagree."""
    if unknown := set(names or ()) - set(CASES):
        raise typer.BadParameter(f"{min(unknown)} is none of {', '.join(CASES)}.")
    if not (shutil.which("mcmctree") and shutil.which("time")):
        raise typer.BadParameter("this needs mcmctree and GNU time: in Debian, the packages paml and time.")
    out.mkdir(parents=True, exist_ok=True)
    ages, summary, failed = list[Row](), list[Row](), False
    with new_folder(scratch) as top:
        for name in dict.fromkeys(names or CASES):
            print(f"Measuring {name}", file=sys.stderr)
            (top / name).mkdir()
            try:
                case = CASES[name](data)
                results = run_ours(case, top / name, our_seconds, seed), run_mcmctree(case, top / name, seconds, seed)
            except (MissingData, Failure) as reason:
                print(f"Skipped {name}: {reason}", file=sys.stderr)
                failed |= isinstance(reason, Failure)
                continue
            ages += age_rows(name, *results)
            summary.append(summary_row(name, *results))
            tables.save(ages, out / "mcmctree_ages")
            tables.save(summary, out / "mcmctree")
    if summary:
        print(f"{tables.markdown(summary)}Pairs are fbdmpi / MCMCtree. Each node is in {out / 'mcmctree_ages.md'}.")
    raise typer.Exit(int(failed or any(row["ages agree"] == "no" for row in summary)))


if __name__ == "__main__":
    app(prog_name="python -m benchmarks.mcmctree")
