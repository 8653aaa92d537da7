"""The batch script that `fbdmpi submit` writes."""

import math
import shlex
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

from fbdmpi.cluster import slurm
from fbdmpi.cluster.job import FBDMPI
from fbdmpi.errors import InputError


def batch_script(
    resources: Mapping[str, object], limit: float, further: Sequence[str], setup: Sequence[str], job: Sequence[str]
) -> str:
    """`resources` and `further` are options of sbatch, `setup` is shell lines, and `job` goes to `fbdmpi job`."""
    minutes = math.ceil(limit / 60)
    options = {
        **resources,
        "time": f"{minutes // 60}:{minutes % 60:02}:00",
        "signal": f"USR1@{round(slurm.margin(60 * minutes) / 2)}",
        "output": "%x-%j.out",
        "open-mode": "append",
    }
    directives = [*(f"--{key}={value}" for key, value in options.items() if value is not None), "--requeue", *further]
    lines = [
        "#!/bin/bash",
        *map(_directive, directives),
        "",
        *setup,
        f"cd {shlex.quote(str(Path.cwd()))} || exit 1",
        "# Starts `fbdmpi run` with srun and a --max-time within the limit. It calls `scontrol requeue` if the run",
        "# stops with status 75, saved and not finished, and never after a failure.",
        f"exec {shlex.join([*FBDMPI, 'job', *job])}",
    ]
    return "\n".join(lines) + "\n"


def _directive(option: str) -> str:
    """sbatch reads quotes as a shell does, but takes a backslash as an escape even within them."""
    key, equals, value = option.partition("=")
    if not option.isprintable() or not key.startswith("--") or shlex.quote(key) != key:
        raise InputError(f"{option!r} cannot go into a job script. Write --option or --option=value, on one line.")
    return f"#SBATCH {key}" + (equals and "=" + shlex.quote(value.replace("\\", "\\\\")))


def save(script: str, stem: str) -> Path:
    """As STEM.sbatch, or STEM-2.sbatch and so on if that holds something else."""
    content = script.encode(errors="surrogateescape")
    paths = (Path(f"{stem}-{number}.sbatch" if number > 1 else f"{stem}.sbatch") for number in count(1))
    path = next(path for path in paths if not path.exists() or (path.is_file() and path.read_bytes() == content))
    if not path.exists():
        with path.open("xb") as file:
            file.write(content)
    return path.absolute()
