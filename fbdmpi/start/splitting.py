"""Aho's BUILD with ages: splits the taxa from the root down, as a guide tree does wherever the demands allow.

A constraint holds its inside together while an outsider is in the set. A calibration holds its taxa together while
the set contains something older than its maximum. Any split of the resulting blocks leaves a feasible problem
feasible, so a set that forms one block proves a conflict. Only stem ages and equal fixed ages call for guesses.

Sets of taxa are Python integers, with a taxon's bit at its place in the guide: a subtree is a run of bits.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fbdmpi.analysis.plain import Constraint
from fbdmpi.start.demands import Bound, Conflict, Demand, Demands, older
from fbdmpi.start.topology import Flags, Indices, Topology, unjoined

RANDOM_SPLITS = 60


class Tie(NamedTuple):
    """A constraint on bits."""

    inside: int
    outside: int
    source: Constraint


class Span(NamedTuple):
    """A calibration on bits."""

    inside: int
    too_old: int  # the taxa that cannot lie below a node of its maximum age
    source: Bound


@dataclass
class Group:
    """Taxa that will form a subtree, with the demands that lie wholly within them."""

    taxa: int
    ties: list[Tie]
    spans: list[Span]

    def part(self, taxa: int) -> Group:
        return Group(
            taxa,
            [tie for tie in self.ties if tie.inside & taxa and tie.outside & taxa],
            [span for span in self.spans if span.inside & taxa == span.inside],
        )


class Splitter:
    def __init__(self, guide: Topology, demands: Demands, trusted: Flags, rng: np.random.Generator) -> None:
        """`trusted` marks the taxa whose places in the guide rest on good data."""
        self.guide, self.demands, self.rng = guide, demands, rng
        self.trusted = self._bits(trusted & guide.holds)
        self.tip_lows = np.array([tip.low for tip in demands.tips])

    def build(self) -> Topology:
        guide = self.guide
        ties = [Tie(self._bits(each.inside), self._bits(each.outside), each) for each in self.demands.constraints]
        spans = [
            Span(self._bits(each.taxa), self._bits(guide.holds & (self.tip_lows >= each.high)), each)
            for each in self.demands.calibrations
        ]
        parent, joint = unjoined(guide.taxon_count), guide.taxon_count
        stack = [(Group(self._bits(guide.holds), ties, spans), -1)]
        while stack:
            group, above = stack.pop()
            if group.taxa.bit_count() == 1:
                parent[guide.preorder[group.taxa.bit_length() - 1]] = above
                continue
            side = self._split(group)
            parent[joint] = above
            stack += [(group.part(side), joint), (group.part(group.taxa ^ side), joint)]
            joint += 1
        return Topology(parent)

    def _bits(self, taxa: Indices | Flags) -> int:
        flags = np.zeros(len(self.guide.preorder), np.bool_)
        flags[self.guide.place[: self.guide.taxon_count][taxa]] = True
        return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")

    def _split(self, group: Group) -> int:
        """One side of the group's first split."""
        oldest = max([self.demands.cutoff, *(s.source for s in group.spans if not s.source.is_stem)], key=_low)
        blocks = _blocks(group, oldest.low)
        if blocks == [group.taxa]:
            raise Conflict(self._causes(group, oldest), is_certain=True)
        for side in self._candidates(group, blocks):
            if not _clash(group, side):
                return side
        raise Conflict(_clash(group, side), is_certain=False)

    def _candidates(self, group: Group, blocks: list[int]) -> Iterator[int]:
        yield self._guided(group.taxa, blocks)
        for low in sorted({span.source.low for span in group.spans}, reverse=True):
            wider = _blocks(group, older(low))
            if wider != [group.taxa]:
                yield self._guided(group.taxa, wider)
        free = group.taxa ^ sum(blocks)
        for _ in range(RANDOM_SPLITS):
            side = free & int.from_bytes(self.rng.bytes(free.bit_length() // 8 + 1), "little")
            side |= sum(block for block in blocks if self.rng.random() < 0.5)
            if side not in (0, group.taxa):
                yield side

    def _guided(self, taxa: int, blocks: list[int]) -> int:
        """The guide's first split that still has two sides when each block goes with most of its members."""
        free = taxa ^ sum(blocks)
        if blocks and len(blocks) + free.bit_count() == 2:
            return blocks[0]
        voters = taxa
        while True:
            fork = self.guide.fork((voters & -voters).bit_length() - 1, voters.bit_length() - 1)
            first = voters & ((1 << fork) - 1)
            second = voters ^ first
            side = free & first | sum(b for b in blocks if self._votes(b & first) > self._votes(b & second))
            if side not in (0, taxa):
                return side
            voters = first if side else second

    def _votes(self, taxa: int) -> tuple[int, int]:
        return (taxa & self.trusted).bit_count(), taxa.bit_count()

    def _causes(self, group: Group, oldest: Bound) -> list[Demand]:
        """Why the group cannot be split."""
        causes: list[Demand] = [tie.source for tie in group.ties]
        for span in _whole_spans(group, oldest.low):
            too_old = span.too_old & group.taxa
            too_old = too_old & span.inside or too_old
            reason = self.demands.tips[self.guide.preorder[too_old.bit_length() - 1]] if too_old else oldest
            causes += [span.source, reason]
        return causes


def _low(bound: Bound) -> float:
    return bound.low


def _whole_spans(group: Group, age: float) -> list[Span]:
    """The calibrations that a node of at least this age, above all the group's taxa, may not split."""
    return [span for span in group.spans if span.source.high < age or span.too_old & group.taxa]


def _blocks(group: Group, age: float) -> list[int]:
    """The disjoint sets that must stay together. Taxa in none are free."""
    blocks: list[int] = []
    covered = 0
    for inside in [tie.inside for tie in group.ties] + [span.inside for span in _whole_spans(group, age)]:
        overlap, index = inside & covered, len(blocks)
        covered |= inside
        while overlap:
            index -= 1
            if blocks[index] & overlap:
                overlap &= ~blocks[index]
                inside |= blocks.pop(index)
        blocks.append(inside)
    return blocks


def _clash(group: Group, side: int) -> list[Demand]:
    """Two calibrations that this split sets against each other, if there are any."""
    cap, whole = None, []
    for span in group.spans:
        if span.inside & side in (0, span.inside):
            whole.append(span.source)
        elif span.source.high < (cap.high if cap else math.inf):
            cap = span.source
    if cap is not None:
        for bound in whole:  # this node may be a stem, but lies strictly above a crown
            if bound.low > cap.high or (bound.low == cap.high and not bound.is_stem):
                return [cap, bound]
    return []
