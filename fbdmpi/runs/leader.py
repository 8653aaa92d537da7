"""Rank 0's part: it takes in the samples, tunes the ladder, saves, and says how far the next round goes.

The clock decides only where rounds end and when to save. Whatever changes a sample or ends a finished run happens at
sample counts that are fixed in advance.
"""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import Analysis
from fbdmpi.model.chain import vector_path
from fbdmpi.runs.ladder import tuned, tuning_counts
from fbdmpi.runs.slots import Report
from fbdmpi.runs.versions import versions
from fbdmpi.store.records import ChainState, Ladder, State, join
from fbdmpi.store.writer import Writer
from fbdmpi.summaries.traces import BURN_IN_PARTS, Traces

if TYPE_CHECKING:
    from fbdmpi.summaries.convergence import Rule

FIRST_CHECK = 100  # samples, if the warm-up asks for no more
CHECK_GROWTH = 10  # each check comes a tenth later than the last
ROUND_BYTES = 4 << 20


@dataclass(frozen=True)
class Pace:
    """How long a round should be."""

    seconds: float
    fewest_samples: int


@dataclass(frozen=True, eq=False)
class Order:
    save: bool  # before going on
    target: int | None  # the number of samples to reach, or None to end
    heats: NDArray[np.float64]


def next_check(samples: int, warmup_samples: int) -> int:
    """The first count, from `samples` on, at which the rule is checked."""
    count = max(FIRST_CHECK, BURN_IN_PARTS * warmup_samples)
    while count < samples:
        count += count // CHECK_GROWTH
    return count


class Leader:
    def __init__(self, writer: Writer, analysis: Analysis) -> None:
        settings = analysis.settings
        self.writer, self.settings = writer, settings
        self.time_labels = analysis.time_unit, analysis.time_offset
        self.traces = Traces(writer, settings)
        self.stopped_by = ""
        self.finished = self._is_finished()
        self._ladder = writer.checkpoint.state.ladder
        self._tuning_counts = tuning_counts(writer.header.warmup_samples) if settings.chains > 1 else set()
        self._saved_at = self._ordered_at = time.monotonic()
        self._sample_seconds, self._most_samples = 1.0, 1

    def receive(self, reports: list[Report], stop_reasons: list[str]) -> None:
        block = join([report.block for report in reports if report.block], axis=0)
        count, packed = block.stop - block.start, self.writer.packer.pack(block)
        self._sample_seconds = max(time.monotonic() - self._ordered_at, 1e-6) / count
        self._most_samples = min(4 * max(count, self._most_samples), ROUND_BYTES * count // packed.nbytes)
        self.writer.append(packed)
        self.traces.add(packed)
        self._ladder = Ladder(
            self._ladder.heats,
            self._ladder.tried + sum(report.tried for report in reports),
            self._ladder.accepted + sum(report.accepted for report in reports),
        )
        if block.stop in self._tuning_counts:
            self._ladder = tuned(self._ladder)
        self.finished = self._is_finished()
        self.stopped_by = "" if self.finished else next(filter(None, stop_reasons), "")

    def order(self, pace: Pace) -> Order:
        if self.finished or self.stopped_by:
            return Order(True, None, self._ladder.heats)
        self._ordered_at = time.monotonic()
        until_save = self._saved_at + self.settings.checkpoint_every - self._ordered_at
        save = (until_save <= 0 or self.writer.is_full) and self.traces.samples > self.writer.checkpoint.samples
        wanted = max(pace.seconds / self._sample_seconds, pace.fewest_samples)
        allowed = (self.settings.checkpoint_every if save else until_save) / self._sample_seconds + 1
        target = self.traces.samples + max(1, int(min(wanted, allowed, self._most_samples)))
        return Order(save, min(target, self._next_milestone()), self._ladder.heats)

    def save(self, chains: list[ChainState]) -> None:
        self.writer.commit(
            State(self.settings, self._ladder, tuple(chains), vector_path(), versions(), self.time_labels)
        )
        self._saved_at = self._ordered_at = time.monotonic()

    def _next_milestone(self) -> int:
        samples = self.traces.samples
        end = self.settings.samples or next_check(samples + 1, self.writer.header.warmup_samples)
        return min([end, *(count for count in self._tuning_counts if count > samples)])

    def _is_finished(self) -> bool:
        samples = self.traces.samples
        if self.settings.samples:
            return samples >= self.settings.samples
        return samples == next_check(samples, self.writer.header.warmup_samples) and self._rule.holds()

    @cached_property
    def _rule(self) -> "Rule":
        from fbdmpi.summaries.convergence import Rule  # its libraries take a second to load

        return Rule(self.traces)
