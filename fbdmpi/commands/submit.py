"""`fbdmpi submit`."""

import math
import shlex
import sys
from typing import Annotated

from typer import Option

from fbdmpi.commands import AnalysisFile, takes
from fbdmpi.commands.job import (
    CONTEXT_SETTINGS,
    AsSweep,
    ForEvidence,
    Launcher,
    Mpi,
    RunOptions,
    run_parameters,
    sweep_request,
)
from fbdmpi.commands.run import option_seconds
from fbdmpi.errors import InputError

__all__ = ["CONTEXT_SETTINGS", "command"]

GIGABYTE, LEAST_GIGABYTES, SPARE_MEMORY = 2**30, 2, 1.25
WIDEST_UNASKED = 32  # ranks of a chain, which most nodes can hold
MOST_FOR_EVIDENCE = 32  # ranks, unasked. Each then has a few chains, which evens out their costs.


def command(
    analysis: AnalysisFile,
    run_options: RunOptions = None,
    time: Annotated[str, takes("TIME", "The limit of each turn: 48h, 2-00:00:00.", "--time")] = "24h",
    ranks: Annotated[
        int | None, takes("N", "Tasks.  [default: what `fbdmpi check` advises, up to 32 a chain]", min=1)
    ] = None,
    nodes: Annotated[int | None, takes("N", "Nodes.  [default: as SLURM chooses]", min=1)] = None,
    memory: Annotated[
        str | None, takes("SIZE", "For each rank.  [default: the need that `fbdmpi check` gives, 2G at least]")
    ] = None,
    partition: Annotated[str | None, takes("NAME", "SLURM's partition.")] = None,
    account: Annotated[str | None, takes("NAME", "The account to charge.")] = None,
    sbatch: Annotated[
        list[str] | None, takes("OPTION", "An option of sbatch, as --sbatch=--qos=long. It overrides ours.")
    ] = None,
    setup: Annotated[
        list[str] | None, takes("LINE", "A shell line to run first, such as 'module load openmpi'.")
    ] = None,
    mpi: Mpi = None,
    launcher: Launcher = None,
    for_evidence: ForEvidence = False,
    as_sweep: AsSweep = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the script. Write and submit nothing.")] = False,
) -> None:
    """Write and submit a SLURM job that requeues itself until the run has finished.

    The analysis is checked first, so that a mistake does not wait in the queue.
    """
    from fbdmpi.cluster import slurm
    from fbdmpi.cluster.script import batch_script, log_name, save, sbatch_options
    from fbdmpi.importers.load import load_analysis
    from fbdmpi.models.trees import treeless
    from fbdmpi.runs.check import first_chain
    from fbdmpi.runs.memory import memory_need
    from fbdmpi.runs.ranks import advice_on_ranks, worthwhile_width
    from fbdmpi.runs.spacing import with_expected_chains
    from fbdmpi.stop import Stop
    from fbdmpi.variants.job import checked_plans

    arguments = [str(analysis), *(run_options or [])]
    limit, array = slurm.parse_time(time) or option_seconds(time=time)["time"], None
    if as_sweep:
        swept = sweep_request(arguments, for_evidence)
        loaded, out, array = swept.load(), swept.out, f"1-{len(checked_plans(swept, Stop()))}"
    else:
        request = run_parameters(arguments, for_evidence)
        chosen = {key: request.get(key) or None for key in ("runs", "chains", "samples", "until_ess", "prior_only")}
        loaded, out = load_analysis(analysis, **chosen), request["out"]
        if for_evidence:
            loaded = with_expected_chains(loaded, request["error"])
    need = memory_need(loaded, first_chain(loaded))
    ranks = ranks or (min(need.chains, MOST_FOR_EVIDENCE) if for_evidence else None)
    ranks = ranks or need.chains * min(worthwhile_width(need.work), WIDEST_UNASKED)
    if nodes and nodes > ranks:
        raise InputError(f"--nodes {nodes} is more than the {ranks} ranks. Lower it, or raise --ranks.")
    name = out.absolute().stem
    tasks = sbatch_options({"ntasks": ranks}, limit, sbatch or []).get("ntasks") or ""
    granted = max(int(tasks), 1) if tasks.isdecimal() else ranks
    gigabytes = SPARE_MEMORY * need.of_rank(granted) / GIGABYTE
    memory = memory or f"{max(math.ceil(gigabytes), LEAST_GIGABYTES)}G"
    resources = {"job-name": name, "array": array, "nodes": nodes, "ntasks": ranks, "mem-per-cpu": memory}
    options = sbatch_options(resources | {"partition": partition, "account": account}, limit, sbatch or [])
    launch = [f"--{key}={value}" for key, value in {"mpi": mpi, "launcher": launcher}.items() if value]
    kind = [*["--evidence"] * for_evidence, *["--sweep"] * as_sweep]
    script = batch_script(options, setup or [], [*launch, *kind, "--", *arguments])
    advice = f"Ranks: the ladders may have about {need.chains:,} chains, and up to one rank for each saves time."
    advice = advice if for_evidence else advice_on_ranks(loaded.settings, need.work, granted, treeless.applies(loaded))
    print(advice, file=sys.stderr)  # the output may be kept as the script
    if dry_run:
        print(script, end="")
        return
    path = save(script, name)
    job = slurm.call("sbatch", "--parsable", path).partition(";")[0]
    print(f"Submitted job {job} from {path.name}. It samples into {out} and logs to {log_name(options, job)}.")
    if as_sweep:
        again = shlex.join(["fbdmpi", "sweep", *arguments])
        print(f"Each task has its own log. When all have finished, this prints the dates: {again}")
