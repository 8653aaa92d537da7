"""The functions of the Python API. Each imports what it needs late."""

from __future__ import annotations

import json
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from fbdmpi.errors import InputError
from fbdmpi.runs.stop import Stop

if TYPE_CHECKING:
    from fbdmpi.analysis.plain import Analysis
    from fbdmpi.result import Result
    from fbdmpi.summaries.summary_tree import Method
    from fbdmpi.summaries.table import Table


class Options(TypedDict, total=False):
    """They override the `mcmc` section, like the options of `fbdmpi run`."""

    seed: int
    runs: int
    chains: int
    until_ess: float
    until_asdsf: float
    samples: int
    max_time: float | str  # seconds, or "15m"
    checkpoint_every: float | str
    prior_only: bool


def load(path: Path | str, **options: Unpack[Options]) -> Analysis:
    """Reads an analysis file and every file that it names."""
    from fbdmpi.analysis.load import load_analysis

    return load_analysis(Path(path), **options)


def build(content: Mapping[str, Any], folder: Path | str = ".", **options: Unpack[Options]) -> Analysis:
    """An analysis from the keys of an analysis file. Paths in it are relative to `folder`."""
    import yaml

    from fbdmpi.analysis.load import build_analysis

    plain = json.loads(json.dumps(content, default=_plain))
    return build_analysis(yaml.safe_dump(plain, sort_keys=False), "the built analysis", Path(folder), **options)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise InputError(f"An analysis cannot hold a {type(value).__name__}. Use text, numbers, lists and dictionaries.")


def check(analysis: Analysis | Path | str) -> str:
    """Builds a starting tree, and returns the model with every default and its memory need."""
    from fbdmpi.runs.check import check as described

    return described(Path(analysis) if isinstance(analysis, str) else analysis)


def run(analysis: Analysis | Path | str, out: Path | str, *, quiet: bool = False, **options: Unpack[Options]) -> Result:
    """Samples into `out`, or resumes there. An interrupt saves the run and returns what there is.

    In a script started by `mpiexec`, every rank calls it and they share the chains.
    """
    from rich.console import Console

    from fbdmpi.result import Result
    from fbdmpi.runs.run import run as sample
    from fbdmpi.runs.team import launched_team

    source = Path(analysis) if isinstance(analysis, str) else analysis
    with _stop_on_interrupt() as stop, launched_team() as team:
        sample(source, Path(out), team=team, stop=stop, console=Console(quiet=True) if quiet else None, **options)
    return Result(out)


@contextmanager
def _stop_on_interrupt() -> Iterator[Stop]:
    stop = Stop()
    if threading.current_thread() is not threading.main_thread():  # only it may handle signals
        yield stop
        return
    previous = signal.signal(signal.SIGINT, lambda *_: stop.request("an interrupt"))
    try:
        yield stop
    finally:
        signal.signal(signal.SIGINT, previous)


def compare(results: Sequence[Result], ancestors: Iterable[Sequence[str]] = ()) -> Table:
    """The ages of several runs in one table, a row for each clade and run."""
    from fbdmpi.summaries.comparison import Comparison

    return Comparison(results, ancestors).table()


def write_report(
    results: Result | Sequence[Result],
    out: Path | str,
    *,
    formats: Sequence[str] = ("svg", "pdf"),
    method: Method = "consensus",
    ancestors: Iterable[Sequence[str]] = (),
    prior: bool = True,
) -> Path:
    """Writes the report of one run, or the comparison of several, and returns the page's path.

    `out` is a folder for report.html and the figures, or the name of an .html file to write alone.
    """
    from fbdmpi.report.page import write

    listed = list(results) if isinstance(results, Sequence) else [results]
    return write(listed, Path(out), formats, method, list(ancestors), prior)
