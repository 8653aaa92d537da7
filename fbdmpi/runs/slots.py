"""The chains that one rank holds.

A slot is a run and a place on its ladder, numbered run by run. Every random number belongs to a slot, never to a rank,
so the samples do not depend on how the slots are dealt. States move between slots; heats and tuning stay.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import Analysis
from fbdmpi.model.chain import Chain
from fbdmpi.runs.team import Team
from fbdmpi.start.tree import starting_tree
from fbdmpi.store.records import Block, ChainState, Checkpoint, Header, Snapshot, join

START, MOVES, SWAPS = range(3)  # a slot's random streams
SWAPS_AT_ONCE = 1024


def new_chain(analysis: Analysis, run: int, place: int) -> Chain:
    def stream(purpose: int) -> np.random.SeedSequence:
        return np.random.SeedSequence(analysis.settings.seed, spawn_key=(run, place, purpose))

    return Chain(analysis, starting_tree(analysis, np.random.default_rng(stream(START))), stream(MOVES))


def deal(slots: int, ranks: int) -> list[int]:
    """The rank of each slot. Neighbours stay together, so that few swaps need a message."""
    return [slot * min(ranks, slots) // slots for slot in range(slots)]


@dataclass(frozen=True, eq=False)
class Report:
    """What a rank has done since its last report."""

    block: Block | None  # of its cold chains
    tried: NDArray[np.int64]  # [run, pair]: swaps whose colder chain it holds
    accepted: NDArray[np.int64]


class Slots:
    def __init__(self, analysis: Analysis, team: Team) -> None:
        self.samples = 0
        self._team, self._settings = team, analysis.settings
        self._places = places = analysis.settings.chains
        self._ranks = ranks = deal(analysis.settings.runs * places, team.size)
        self.chains = {
            slot: new_chain(analysis, *divmod(slot, places)) for slot, rank in enumerate(ranks) if rank == team.rank
        }
        self._cold = [chain for slot, chain in self.chains.items() if slot % places == 0]
        pairs = [slot for slot in range(len(ranks)) if (slot + 1) % places]  # named by their colder slot
        self.swaps_cross_ranks = any(ranks[slot] != ranks[slot + 1] for slot in pairs)
        self._pairs = [slot for slot in pairs if team.rank in ranks[slot : slot + 2]]
        self._logged: NDArray[np.intp] | slice = slice(None)  # of a chain's columns
        self._heats: list[float] = []
        self._luck: dict[int, tuple[int, list[float]]] = {}
        self._blocks: list[Block] = []
        self._swaps = np.zeros((2, analysis.settings.runs, places - 1), np.int64)

    def fits(self, columns: Sequence[str], states: Sequence[ChainState]) -> bool:
        """Whether this sampler logs all these columns, and lays out its snapshots as these are."""

        def layout(snapshot: Snapshot) -> dict[str, tuple[int, ...]]:
            return {name: array.shape for name, array in snapshot.items()}

        return all(
            set(columns) <= set(chain.columns)
            and (not states or layout(chain.snapshot()) == layout(states[slot].snapshot))
            for slot, chain in self.chains.items()
        )

    def restore(self, header: Header, checkpoint: Checkpoint) -> None:
        """A run keeps the columns, the warm-up and the spacing that it began with, whatever this version's are."""
        self.samples = checkpoint.samples
        for slot, chain in self.chains.items():
            self._logged = np.array([chain.columns.index(column) for column in header.columns], np.intp)
            chain.warmup_samples, chain.cycles_per_sample = header.warmup_samples, header.cycles_per_sample
            if checkpoint.samples:
                chain.restore(checkpoint.state.chains[slot].snapshot)

    def states(self) -> list[ChainState]:
        return [ChainState(chain.snapshot(), chain.proposals, chain.acceptance()) for chain in self.chains.values()]

    def set_heats(self, heats: NDArray[np.float64]) -> None:
        if (flat := heats.ravel().tolist()) != self._heats:
            self._heats = flat
            for slot, chain in self.chains.items():
                chain.heat = flat[slot]

    def sample_until(self, target: int, interrupted: Callable[[], bool] = lambda: False) -> None:
        """If interrupted, it returns early, though not before one sample."""
        if not self.chains:
            return
        start, block = self.samples, None
        while self.samples < target:
            if self.samples:
                self._advance()
            if self._cold:
                block = block or self._empty_block(target)
                self._record(block)
            self.samples += 1
            if interrupted():
                break
        if block:
            self._blocks.append(block.between(start, self.samples))

    def report(self) -> Report:
        report = Report(join(self._blocks, axis=1) if self._blocks else None, *self._swaps)
        self._blocks, self._swaps = [], np.zeros_like(self._swaps)
        return report

    def _empty_block(self, target: int) -> Block:
        sample, shape = self._cold[0].sample(), (len(self._cold), target - self.samples)
        arrays = (sample.values[self._logged], sample.tree.parent, sample.tree.age, sample.rate)
        return Block(self.samples, *(np.empty(shape + array.shape, array.dtype) for array in arrays))  # type: ignore[arg-type]

    def _record(self, block: Block) -> None:
        row = self.samples - block.start
        for run, chain in enumerate(self._cold):
            sample = chain.sample()
            block.values[run, row] = sample.values[self._logged]
            block.parent[run, row] = sample.tree.parent
            block.age[run, row] = sample.tree.age
            block.rate[run, row] = sample.rate

    def _advance(self) -> None:
        for chain in self.chains.values():
            chain.advance(self.samples <= chain.warmup_samples)
        if self._pairs:
            self._swap([slot for slot in self._pairs if slot % self._places % 2 == self.samples % 2])

    def _swap(self, pairs: list[int]) -> None:
        """Both ranks of a split pair reach the same decision from the same numbers, so one message each is enough."""
        chains, ranks = self.chains, self._ranks
        offers = {
            ranks[other]: (chains[own].log_likelihood, chains[own].position())
            for slot in pairs
            for own, other in ((slot, slot + 1), (slot + 1, slot))
            if other not in chains
        }
        answers = self._team.exchange(offers)
        for slot in pairs:
            pair = (slot, slot + 1)
            colder, hotter = (chains[at].log_likelihood if at in chains else answers[ranks[at]][0] for at in pair)
            accepted = (self._heats[slot] - self._heats[slot + 1]) * (colder - hotter) <= self._exponential(slot)
            if slot in chains:
                self._swaps[(slice(None), *divmod(slot, self._places))] += (1, accepted)
            if accepted:
                positions = [np.array(chains[at].position()) if at in chains else answers[ranks[at]][1] for at in pair]
                for at, position in zip(pair, reversed(positions), strict=True):
                    if at in chains:
                        chains[at].move_to(position)

    def _exponential(self, slot: int) -> float:
        """A function of the seed, the pair and the sample's number, so there is no stream to share or to save."""
        batch, row = divmod(self.samples, SWAPS_AT_ONCE)
        if slot not in self._luck or self._luck[slot][0] != batch:
            stream = np.random.SeedSequence(self._settings.seed, spawn_key=(*divmod(slot, self._places), SWAPS, batch))
            self._luck[slot] = batch, np.random.default_rng(stream).standard_exponential(SWAPS_AT_ONCE).tolist()
        return self._luck[slot][1][row]
