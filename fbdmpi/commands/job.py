"""`fbdmpi job`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fbdmpi.commands import AnalysisFile, run

CONTEXT_SETTINGS = {"ignore_unknown_options": True}

RunOptions = Annotated[list[str] | None, Argument(metavar="[RUN OPTIONS]", help="Any options of `fbdmpi run`.")]
Mpi = Annotated[
    str | None, Option(metavar="TYPE", help="srun's --mpi.  [default: pmix for Open MPI, pmi2 for MPICH and its kin]")
]
Launcher = Annotated[str | None, Option(metavar="COMMAND", help="Starts the ranks in place of srun, such as mpiexec.")]


@dataclass(frozen=True)
class Request:
    """What a job is to run."""

    analysis: Path
    out: Path
    max_time: float | None
    options: dict[str, Any]  # all of them, by the names of the command's parameters


def read_request(arguments: Sequence[str]) -> Request:
    """The arguments of `fbdmpi run`, checked by that command's own parser."""
    parser = typer.Typer(add_completion=False)
    parser.command()(run.command)
    options = typer.main.get_command(parser).make_context("fbdmpi run", list(arguments)).params
    times = run.option_seconds(max_time=options["max_time"], checkpoint_every=options["checkpoint_every"])
    analysis = Path(options["analysis"])
    out = run.output_folder(analysis, options["out"] and Path(options["out"]))
    return Request(analysis, out, times.get("max_time"), options)


def command(analysis: AnalysisFile, run_options: RunOptions = None, mpi: Mpi = None, launcher: Launcher = None) -> None:
    """In a SLURM batch script: run until near the time limit, and requeue until finished.

    A job that fails, is cancelled or makes no progress is not requeued.
    """
    from fbdmpi.cluster.job import run_job

    arguments = [str(analysis), *(run_options or [])]
    request = read_request(arguments)
    raise typer.Exit(run_job(arguments, request.out, request.max_time, mpi, launcher))
