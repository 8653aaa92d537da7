"""`fbdmpi submit`."""

from typing import Annotated

from typer import Option

from fbdmpi.commands import AnalysisFile
from fbdmpi.commands.job import CONTEXT_SETTINGS, Launcher, Mpi, RunOptions, read_request
from fbdmpi.commands.run import option_seconds
from fbdmpi.errors import InputError

__all__ = ["CONTEXT_SETTINGS", "command"]


def command(
    analysis: AnalysisFile,
    run_options: RunOptions = None,
    time: Annotated[str, Option("--time", metavar="TIME", help="The limit of each turn: 48h, 2-00:00:00.")] = "24h",
    ranks: Annotated[int | None, Option(min=1, metavar="N", help="Tasks.  [default: runs times chains]")] = None,
    nodes: Annotated[int | None, Option(min=1, metavar="N", help="Nodes.  [default: as SLURM chooses]")] = None,
    memory: Annotated[str, Option(metavar="SIZE", help="For each rank. `fbdmpi check` gives the need.")] = "2G",
    partition: Annotated[str | None, Option(metavar="NAME", help="SLURM's partition.")] = None,
    account: Annotated[str | None, Option(metavar="NAME", help="The account to charge.")] = None,
    sbatch: Annotated[
        list[str] | None, Option(metavar="OPTION", help="Any other option of sbatch, as --sbatch=--qos=long.")
    ] = None,
    setup: Annotated[
        list[str] | None, Option(metavar="LINE", help="A shell line to run first, such as 'module load openmpi'.")
    ] = None,
    mpi: Mpi = None,
    launcher: Launcher = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the script. Write and submit nothing.")] = False,
) -> None:
    """Write and submit a SLURM job that requeues itself until the run has finished.

    The analysis is read first, so that a mistake does not wait in the queue.
    """
    from fbdmpi.analysis.load import load_analysis
    from fbdmpi.cluster import slurm
    from fbdmpi.cluster.script import batch_script, save

    arguments = [str(analysis), *(run_options or [])]
    request, limit = read_request(arguments), slurm.parse_time(time) or option_seconds(time=time)["time"]
    settings = load_analysis(request.analysis, runs=request.options["runs"], chains=request.options["chains"]).settings
    ranks = ranks or settings.runs * settings.chains
    if nodes and nodes > ranks:
        raise InputError(f"--nodes {nodes} is more than the {ranks} ranks. Lower it, or raise --ranks.")
    name = request.out.absolute().stem
    resources = {"job-name": name, "nodes": nodes, "ntasks": ranks, "mem-per-cpu": memory}
    resources |= {"partition": partition, "account": account}
    launch = [f"--{key}={value}" for key, value in {"mpi": mpi, "launcher": launcher}.items() if value]
    script = batch_script(resources, limit, sbatch or [], setup or [], [*launch, "--", *arguments])
    if dry_run:
        print(script, end="")
        return
    path = save(script, name)
    job = slurm.call("sbatch", "--parsable", path).partition(";")[0]
    print(f"Submitted job {job} from {path.name}. It samples into {request.out} and logs to {name}-{job}.out.")
