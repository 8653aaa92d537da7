"""What a job is to run: the arguments of `fbdmpi run`, checked by that command's own parser."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from fbdmpi.commands import run


@dataclass(frozen=True)
class Request:
    analysis: Path
    out: Path
    max_time: float | None
    options: dict[str, Any]  # all of them, by the names of the command's parameters


def read_request(arguments: Sequence[str]) -> Request:
    parser = typer.Typer(add_completion=False)
    parser.command()(run.command)
    options = typer.main.get_command(parser).make_context("fbdmpi run", list(arguments)).params
    times = run.option_seconds(max_time=options["max_time"], checkpoint_every=options["checkpoint_every"])
    analysis = Path(options["analysis"])
    out = run.output_folder(analysis, options["out"] and Path(options["out"]))
    return Request(analysis, out, times.get("max_time"), options)
