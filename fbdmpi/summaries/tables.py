"""The closing summary of a run, as text. Every name goes in as `Text`, so none is read as markup."""

import math
from collections.abc import Iterable, Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fbdmpi.summaries.summary import Summary
from fbdmpi.summaries.swaps import tempering

ROOTS = {"origin_age": "origin", "root_age": "root", "extant_root_age": "extant root"}


def print_summary(summary: Summary, console: Console) -> None:
    analysis, columns = summary.header.analysis, summary.estimates
    ages = age_columns(columns)
    partitions = {partition.name for partition in analysis.partitions}
    parameters = {column: column for column in columns if column not in ages and not _is_minor(column, partitions)}
    time_unit, time_offset = summary.state.time_labels or (analysis.time_unit, analysis.time_offset)
    offset = f"; 0 is {time_offset:g} {time_unit} ago" if time_offset else ""
    unit = f" ({time_unit}{offset})" if time_unit else ""
    for heading, labels in (("Parameter", parameters), (f"Age{unit}", ages)):
        if labels:
            console.print()
            console.print(_table(summary, heading, labels))
    console.print()
    for line in _facts(summary):
        console.print(Text(line), soft_wrap=True)
    console.print(Text(verdict(summary), "bold green" if summary.converged else "bold red"), soft_wrap=True)


def age_columns(columns: Iterable[str]) -> dict[str, str]:
    """The logged ages, each with the name of its node."""
    listed = list(columns)
    names = {column: name for column, name in ROOTS.items() if column in listed}
    for start, word in (("age(", ""), ("stem_age(", "stem of ")):
        names |= {c: word + c[len(start) : -1] for c in listed if c.startswith(start) and c.endswith(")")}
    return names


def _is_minor(column: str, partitions: set[str]) -> bool:
    """Log densities and the parameters of partitions. A clock may have a partition's name."""
    owner, _, name = column.rpartition(".")
    return owner in partitions and not name.startswith("clock_") if owner else name.startswith("log_")


def verdict(summary: Summary) -> str:
    diagnosis = summary.diagnosis
    if not summary.converged:
        return f"NOT CONVERGED: {'; '.join(diagnosis.faults)}. Do not rely on these estimates yet."
    found = []
    if slowest := diagnosis.slowest:
        found += [f"least ESS {int(slowest.ess)} ({slowest.column})", f"largest R-hat {diagnosis.largest_rhat:.4f}"]
    found.append("no second run to compare with" if diagnosis.asdsf is None else f"ASDSF {diagnosis.asdsf:.4f}")
    return f"Converged: {', '.join(found)}."


def _facts(summary: Summary) -> Iterator[str]:
    state = summary.state
    yield (
        f"Runs: {state.settings.runs}. Samples a run: {summary.samples:,}, the first {summary.burn_in:,} dropped as "
        f"burn-in. Proposals: {state.proposals:,}. Seed: {state.settings.seed}. "
        f"Kernels: {state.vector_path}."
    )
    if state.settings.prior_only:
        yield "These are samples of the prior: the characters were ignored."
    yield from map(str, tempering(state.ladder))
    yield from (f"Note: {note}" for note in summary.notes)


def _table(summary: Summary, heading: str, labels: dict[str, str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, safe_box=True)
    table.add_column(Text(heading), overflow="fold")
    for name in ("median", "mean", "95% HPD", "ESS", "R-hat"):
        table.add_column(name, justify="right", overflow="fold")
    for column, label in labels.items():
        estimate, mixing = summary.estimates[column], summary.diagnosis.mixing.get(column)
        low, high = estimate.hpd
        median, mean, *ends = (number(value, high - low) for value in (estimate.median, estimate.mean, low, high))
        cells = [label, median, mean, " to ".join(ends)]
        cells += [str(int(mixing.ess)), f"{mixing.rhat:.3f}"] if mixing and mixing.ess else ["-", "-"]
        unsure = mixing and not mixing.passes(summary.state.settings.until_ess)
        table.add_row(*map(Text, cells), style="yellow" if unsure else None)
    return table


def number(value: float, width: float) -> str:
    """Four digits, or as many as show the interval's width to two: a turnover can be 0.99998."""
    if not math.isfinite(value + width) or value == 0:
        return f"{value:g}"
    digits = 4
    if width > 0:
        digits = min(max(digits, 2 + math.floor(math.log10(abs(value))) - math.floor(math.log10(width))), 12)
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"
