"""What a user sees while the chains run: a live display on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from fbdmpi.runs.launch import TERMINAL_WIDTH
from fbdmpi.runs.stop import Stop
from fbdmpi.summaries.traces import BURN_IN_PARTS, Traces

if TYPE_CHECKING:
    from fbdmpi.summaries.convergence import Diagnosis

DIAGNOSIS_SHARE = 0.015  # of the time, at most, goes on figures that are only shown
FIRST_DIAGNOSIS = 5.0  # seconds
LINE_SPACING = (5.0, 600.0)  # seconds; it grows with the age of the launch
REDRAW_SPACING = 0.2


def standard_console() -> Console:
    """Ranks write to a pipe, so `--ranks` tells them of the terminal behind it. A file's lines are never wrapped."""
    if TERMINAL_WIDTH in os.environ:
        return Console(force_terminal=True, width=int(os.environ[TERMINAL_WIDTH]))
    console = Console()
    return console if console.is_terminal else Console(width=1000)


def say(console: Console, line: str) -> None:
    console.print(Text(line), soft_wrap=True)


class Progress:
    def __init__(self, traces: Traces, stop: Stop, console: Console) -> None:
        self._traces, self._stop, self._console = traces, stop, console
        self._live = Live(console=console, auto_refresh=False, transient=True, redirect_stderr=False)
        self._first = (stop.elapsed, traces.samples)
        self._diagnosis: Diagnosis | None = None
        self._next_diagnosis = stop.elapsed + FIRST_DIAGNOSIS
        self._next_show = 0.0 if console.is_interactive else stop.elapsed + LINE_SPACING[0]

    @contextmanager
    def shown(self) -> Iterator[None]:
        if not self._console.is_interactive:
            yield
            return
        with self._live:
            yield

    def update(self) -> None:
        if (now := self._stop.elapsed) < self._next_show:
            return
        if now >= self._next_diagnosis and self._traces.samples > self._traces.header.warmup_samples:
            self._diagnose()
        if self._console.is_interactive:
            bar = ProgressBar(total=1.0, completed=self._share_done(), width=min(60, self._console.width))
            self._live.update(Group(bar, *map(Text, self._lines())), refresh=True)
            self._next_show = now + REDRAW_SPACING
        else:
            say(self._console, "; ".join(self._lines()))
            self._next_show = now + min(max(now / 5, LINE_SPACING[0]), LINE_SPACING[1])

    def _diagnose(self) -> None:
        from fbdmpi.summaries.convergence import diagnose

        before = self._stop.elapsed
        self._diagnosis = diagnose(self._traces)
        self._next_diagnosis = before + (self._stop.elapsed - before) / DIAGNOSIS_SHARE

    def _lines(self) -> Iterator[str]:
        traces, settings, elapsed = self._traces, self._traces.settings, self._stop.elapsed
        rate = (traces.samples - self._first[1]) / (elapsed - self._first[0])
        total = f" of {settings.samples:,}" if settings.samples else ""
        warmup = traces.header.warmup_samples
        phase = f", warming up until {warmup:,}" if traces.samples <= warmup else ""
        speed = f"{rate:,.{0 if rate >= 100 else 2}f} a second"
        yield f"{timedelta(seconds=int(elapsed))}  {traces.samples:,}{total} samples a run ({speed}){phase}"
        if self._diagnosis and (slowest := self._diagnosis.slowest) and math.isfinite(slowest.rhat):
            asdsf = "" if self._diagnosis.asdsf is None else f", ASDSF {self._diagnosis.asdsf:.4f}"
            yield (
                f"at {self._diagnosis.samples:,}: least ESS {int(slowest.ess)} of {settings.until_ess:g} "
                f"({slowest.column}), R-hat {self._diagnosis.largest_rhat:.3f}{asdsf}"
            )
        elif self._diagnosis and self._diagnosis.faults:
            yield self._diagnosis.faults[-1]

    def _share_done(self) -> float:
        """By the part of the rule that is furthest off. R-hat - 1 and the square of ASDSF fall as 1 / samples."""
        traces, settings, diagnosis = self._traces, self._traces.settings, self._diagnosis
        if settings.samples:
            return traces.samples / settings.samples
        if not diagnosis or not diagnosis.slowest:
            return 0.0
        return min(
            traces.samples / max(BURN_IN_PARTS * traces.header.warmup_samples, 1),
            diagnosis.slowest.ess / settings.until_ess,
            0.01 / max(diagnosis.largest_rhat - 1, 0.01),
            (settings.until_asdsf / diagnosis.asdsf) ** 2 if diagnosis.asdsf else 1.0,
        )
