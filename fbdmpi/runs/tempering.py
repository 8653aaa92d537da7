"""Whether a run needs heated chains, on which path, and how many. It all depends on the samples and their counts.

Chains are added only where the runs dwell in separate modes for far longer than a state needs to go round a ladder.
The cold chain then shows the states of all its chains in turn, so a heated chain's work is not lost.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from fbdmpi.mcmc.schedule import MOST_WARMUP
from fbdmpi.models.partitions import likelihood_memory
from fbdmpi.models.trees import treeless
from fbdmpi.parallel.ladder import Ladder, first_ladder, tuned, tuning_counts, umbrella_ladder
from fbdmpi.spec import Analysis
from fbdmpi.store.reader import Store
from fbdmpi.store.records import Header, RunState, Stage
from fbdmpi.summaries.clades import clade_hashes, common_clades, random_keys

if TYPE_CHECKING:
    from fbdmpi.runs.valleys import Profile

FIRST_REVIEW, REVIEW_GROWTH = 100, 1.5  # samples, at least; and from each review to the next
UMBRELLA_FROM = 5 / 8  # of the warm-up, for stated chains without a likelihood. The scouts have then long ended.
UMBRELLA_CHAINS, LIKELIHOOD_CHAINS = 2, (4, 8)  # a run's, when it chooses
ADDED_MEMORY, TAXON_BYTES = 0.5e9, 2000  # what a run's added chains may take, and a chain's share beside its likelihood
SHOWN_SAMPLES, SHOWN_COLUMNS = 250, 64  # of a run, and of the log: enough to show a slow mode
LEAST_DWELL = 40  # samples from one crossing to the next, on average. More frequent ones need no help.
MOST_CROSSINGS = 30  # with more, a new warm-up would cost more samples than the run still needs
SLOW_ESS, SLOW_TIME = 100, 15  # some column has at most this ESS, and takes so many samples for each
STUCK_SUPPORT = 0.9  # the difference between two runs' supports for a clade
LEAST_ROUND_TRIPS = 1  # a run's, in the trial of an umbrella
TRIAL_PARTS = 3  # a new ladder warms up for one such part of the run so far, at least
RETRY_GROWTH = 3  # the run is so many times as long before it fits another umbrella


def starting_ladder(header: Header) -> Ladder:
    """Without a likelihood the chains stay cold until there are samples to fit an umbrella to."""
    runs, chains = header.analysis.settings.runs, header.analysis.settings.chains
    return first_ladder(runs, chains) if header.has_likelihood else first_ladder(runs, chains, gap=0)


def most_chains(analysis: Analysis) -> int:
    """That a run may come to have. It does not depend on the machine's memory, since a seed must fix the samples."""
    if "chains" not in analysis.settings.unstated or treeless.applies(analysis):
        return analysis.settings.chains
    has_likelihood = analysis.partitions and not analysis.settings.prior_only
    counts = (1, UMBRELLA_CHAINS, *(LIKELIHOOD_CHAINS if has_likelihood else ()))
    each = likelihood_memory(analysis) + TAXON_BYTES * len(analysis.taxa)
    return max(count for count in counts if (count - 1) * each <= ADDED_MEMORY)


def next_meeting(header: Header, state: RunState, samples: int) -> int:
    """The first count above `samples` at which the ladder is tuned or reviewed."""
    stage = _stage(header, state)
    review = max(stage.end, FIRST_REVIEW)
    while review <= samples:
        review = math.ceil(REVIEW_GROWTH * review)
    return min(count for count in (review, *_tuning_counts(header, state)) if count > samples)


def after_meeting(analysis: Analysis, store: Store, state: RunState) -> RunState:
    """With a tuned ladder, or another one and its stage, or as it was."""
    header, samples = store.header, store.samples
    review = Review(analysis, store, state)
    if samples not in _tuning_counts(header, state):
        return review.outcome()
    if header.has_likelihood or state.ladder.umbrella:
        return replace(state, ladder=tuned(state.ladder))
    return review.with_umbrella(state.ladder.chains, max(header.warmup_samples - samples, 1)) or state


def _stage(header: Header, state: RunState) -> Stage:
    return state.stages[-1] if state.stages else Stage(0, header.warmup_samples, state.ladder.chains, False)


def _tuning_counts(header: Header, state: RunState) -> set[int]:
    stage = _stage(header, state)
    if stage.chains == 1:
        return set()
    if header.has_likelihood or state.ladder.umbrella:
        return tuning_counts(stage.start, stage.end)
    return {max(int(UMBRELLA_FROM * stage.end), FIRST_REVIEW)}


@dataclass
class Review:
    """Of the samples since the middle of the latest stage's warm-up, without the first quarter of the run."""

    analysis: Analysis  # the one whose data the chains have prepared
    store: Store
    state: RunState

    def outcome(self) -> RunState:
        ladder, samples, header = self.state.ladder, self.store.samples, self.store.header
        trial = max(header.warmup_samples, samples // TRIAL_PARTS)
        if self._umbrella_has_failed():
            if self.state.chooses_chains:
                return self._with_more_heats(trial) or self._with(first_ladder(len(ladder.heats), 1), 0)
            return self._with(first_ladder(*ladder.heats.shape), trial) if header.has_likelihood else self.state
        chains = UMBRELLA_CHAINS if self.state.chooses_chains else ladder.chains
        needs_umbrella = chains > 1 and self._may_try_umbrella and self._is_slow and self._has_slow_valley
        can_afford = needs_umbrella and (not self.state.chooses_chains or chains <= self._most_chains)
        return (self.with_umbrella(chains, trial) if can_afford else None) or self._with_more_heats(trial) or self.state

    def with_umbrella(self, chains: int, trial: int) -> RunState | None:
        if treeless.applies(self.analysis):  # its exact draws of the tree know of no umbrella
            return None
        if self._profile is None or not (umbrella := self._profile.umbrella()):
            return None
        return self._with(umbrella_ladder(len(self.state.ladder.heats), chains, umbrella), trial)

    def _with_more_heats(self, trial: int) -> RunState | None:
        header, ladder = self.store.header, self.state.ladder
        is_due = self.store.samples * header.cycles_per_sample >= MOST_WARMUP  # chains may still arrive before that
        if not (self.state.chooses_chains and header.has_likelihood and is_due and self._runs_are_stuck):
            return None
        more = next((count for count in LIKELIHOOD_CHAINS if ladder.chains < count <= self._most_chains), None)
        return self._with(first_ladder(len(ladder.heats), more), trial) if more else None

    def _with(self, ladder: Ladder, trial: int) -> RunState:
        samples, state = self.store.samples, self.state
        stage = Stage(samples, samples + trial, ladder.chains, ladder.umbrella is not None)
        added = max(state.added_warmup, stage.end - self.store.header.warmup_samples)
        return replace(
            state, ladder=ladder, stages=(*state.stages, stage), added_warmup=added, diagnosis=None, checks_from=0
        )

    def _umbrella_has_failed(self) -> bool:
        ladder, is_due = self.state.ladder, self.store.samples == _stage(self.store.header, self.state).end
        return bool(ladder.umbrella and is_due and ladder.round_trips.mean() < LEAST_ROUND_TRIPS)

    @property
    def _may_try_umbrella(self) -> bool:
        """Not after the run has turned to heats of the likelihood."""
        stages, samples = self.state.stages, self.store.samples
        if any(stage.chains > 1 and not stage.has_umbrella for stage in stages):
            return False
        return all(samples >= RETRY_GROWTH * stage.start for stage in stages if stage.has_umbrella)

    @property
    def _has_slow_valley(self) -> bool:
        """Modes that differ in their likelihood are parted by the data, and no bias on ages or rates joins them."""
        if self._likelihood_has_plateaus or self._profile is None or not self._profile.has_valley:
            return False
        return self._profile.crossings < min(MOST_CROSSINGS, self._samples / LEAST_DWELL)

    @property
    def _is_slow(self) -> bool:
        """A quick look, which spares nearly every run the rest."""
        from fbdmpi.summaries.convergence import unshared_of_many
        from fbdmpi.summaries.mixing import age_mixing

        unread = unshared_of_many(self.store.header, self._values)  # among so many, one always looks slow
        shown = [column.role != "substitution" and column.name not in unread for column in self.store.header.logged]
        ess = age_mixing(self._values[shown][:SHOWN_COLUMNS])[0]
        return bool((ess < min(SLOW_ESS, self._samples / SLOW_TIME)).any())

    @property
    def _runs_are_stuck(self) -> bool:
        keys, half = random_keys(len(self.store.packer.taxa)), max(self._start, self.store.samples // 2)
        if self._likelihood_has_plateaus or len(keys) < 3:
            return self._likelihood_has_plateaus
        outlines = self.store.outlines(half, self._stride)
        hashes = [np.stack([clade_hashes(run, keys) for run in outline.character_parent]) for outline in outlines]
        return bool((np.ptp(common_clades(np.concatenate(hashes, axis=1))[1], axis=0) >= STUCK_SUPPORT).any())

    @property
    def _likelihood_has_plateaus(self) -> bool:
        from fbdmpi.summaries.convergence import has_plateaus

        header = self.store.header
        return header.has_likelihood and has_plateaus(self._values[header.columns.index("log_likelihood")])

    @cached_property
    def _profile(self) -> "Profile | None":
        from fbdmpi.runs.valleys import slowest_profile  # SciPy takes a while to load

        return slowest_profile(self.store, self._start)

    @cached_property
    def _values(self) -> NDArray[np.float64]:
        """[column, run, sample]"""
        return self.store.values(self._start, self._stride).transpose(2, 0, 1)

    @property
    def _start(self) -> int:
        stage, samples = _stage(self.store.header, self.state), self.store.samples
        return max(samples // 4, min((stage.start + stage.end) // 2, 2 * samples // 3))

    @property
    def _stride(self) -> int:
        return math.ceil((self.store.samples - self._start) / SHOWN_SAMPLES)

    @property
    def _samples(self) -> int:
        """In all runs."""
        return len(self.state.ladder.heats) * (self.store.samples - self._start)

    @property
    def _most_chains(self) -> int:
        return most_chains(self.analysis)
