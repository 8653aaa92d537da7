"""`fbdmpi job`."""

from typing import Annotated

import typer
from typer import Argument, Option

from fbdmpi.commands import AnalysisFile

CONTEXT_SETTINGS = {"ignore_unknown_options": True}

RunOptions = Annotated[list[str] | None, Argument(metavar="[RUN OPTIONS]", help="Any options of `fbdmpi run`.")]
Mpi = Annotated[
    str | None, Option(metavar="TYPE", help="srun's --mpi.  [default: pmix for Open MPI, pmi2 for MPICH and its kin]")
]
Launcher = Annotated[str | None, Option(metavar="COMMAND", help="Starts the ranks in place of srun, such as mpiexec.")]


def command(analysis: AnalysisFile, run_options: RunOptions = None, mpi: Mpi = None, launcher: Launcher = None) -> None:
    """In a SLURM batch script: run until near the time limit, and requeue until finished.

    A job that fails, is cancelled or makes no progress is not requeued.
    """
    from fbdmpi.cluster.job import run_job
    from fbdmpi.cluster.request import read_request

    arguments = [str(analysis), *(run_options or [])]
    request = read_request(arguments)
    raise typer.Exit(run_job(arguments, request.out, request.max_time, mpi, launcher))
