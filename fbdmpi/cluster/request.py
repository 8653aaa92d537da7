"""What a job is to run: the arguments of `fbdmpi run`, checked by that command's own parser."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from fbdmpi.analysis.durations import seconds
from fbdmpi.commands import run
from fbdmpi.errors import InputError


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
    times = {name: duration(name, options[name]) for name in ("max_time", "checkpoint_every") if options[name]}
    analysis = Path(options["analysis"])
    return Request(analysis, Path(options["out"] or f"{analysis.stem}.run"), times.get("max_time"), options)


def duration(option: str, text: str) -> float:
    try:
        return seconds(text)
    except InputError as error:
        raise InputError(f"--{option.replace('_', '-')}: {error}") from None
