"""The fossilized birth-death process at constant rates, run forwards a generation of lineages at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import TimeTree
from fbdmpi.errors import InputError
from fbdmpi.summaries.forest import Forest

MOST_EVENTS = 5_000_000  # in one history
MOST_ATTEMPTS = 100_000


@dataclass(frozen=True)
class BirthDeath:
    speciation: float
    extinction: float
    fossil_rate: float
    extant_fraction: float  # the probability that a living species is sampled


@dataclass(frozen=True, eq=False)
class History:
    """All that happened to one lineage. Parents come first, and a fossil is a tip on a branch of length zero."""

    parent: NDArray[np.int32]  # -1 for the first event
    age: NDArray[np.float64]
    is_sample: NDArray[np.bool_]


def simulate_history(process: BirthDeath, origin_age: float, rng: np.random.Generator) -> History:
    rates = np.cumsum([process.speciation, process.fossil_rate, process.extinction])
    parents, ages, samples = [], [], []
    parent, start, events = np.array([-1]), np.array([origin_age], float), 0
    while parent.size:
        age = np.maximum(start - rng.exponential(1 / rates[-1], parent.size), 0)
        draw, nodes = rng.random(parent.size), events + np.arange(parent.size)
        event = np.where(age > 0, np.searchsorted(rates, draw * rates[-1], side="right"), -1)
        splits, fossils = np.flatnonzero(event == 0), np.flatnonzero(event == 1)
        parents += [parent, nodes[fossils]]
        ages += [age, age[fossils]]
        samples += [(age == 0) & (draw < process.extant_fraction), np.ones(fossils.size, bool)]
        events += parent.size + fossils.size
        if events > MOST_EVENTS:
            raise InputError(f"The simulated tree has over {MOST_EVENTS:,} events. Lower its age or its rates.")
        going_on = np.concatenate([splits, splits, fossils])
        parent, start = nodes[going_on], age[going_on]
    return History(np.concatenate(parents).astype(np.int32), np.concatenate(ages), np.concatenate(samples))


def sampled_tree(history: History) -> TimeTree:
    """The tree of the samples, of which there must be one. The living come first, then ever older fossils."""
    forest, size = Forest(history.parent[None]), len(history.age)
    has_sample = forest.sum_below(history.is_sample.astype(np.int64)) > 0
    is_fork = np.bincount(history.parent[1:][has_sample[1:]], minlength=size) == 2
    tips = np.flatnonzero(history.is_sample)
    kept = np.concatenate([tips[np.argsort(history.age[tips], kind="stable")], np.flatnonzero(is_fork)])
    above = history.parent[kept]
    while (passing := (above >= 0) & ~is_fork[above]).any():
        above[passing] = history.parent[above[passing]]
    number = np.full(size + 1, -1, np.int32)  # the last is for the root's parent
    number[kept] = np.arange(len(kept))
    return TimeTree(number[above], history.age[kept])


def simulate_tree(
    process: BirthDeath, root_age: float, rng: np.random.Generator, taxa: range = range(2, MOST_EVENTS)
) -> TimeTree:
    """Given that both sides of the root leave a sample, and that the number of samples lies in `taxa`."""
    for _ in range(MOST_ATTEMPTS):
        left = simulate_history(process, root_age, rng)
        if 0 < (count := int(left.is_sample.sum())) < taxa.stop:
            right = simulate_history(process, root_age, rng)
            if right.is_sample.any() and count + int(right.is_sample.sum()) in taxa:
                return sampled_tree(_joined(left, right, root_age))
    raise InputError(
        f"None of {MOST_ATTEMPTS:,} simulated trees had {taxa.start:,} to {taxa.stop - 1:,} samples. "
        "Change the root age or the rates."
    )


def _joined(left: History, right: History, root_age: float) -> History:
    shifted = np.where(right.parent < 0, 0, right.parent + len(left.parent) + 1)
    return History(
        np.concatenate([[-1], left.parent + 1, shifted]).astype(np.int32),
        np.concatenate([[root_age], left.age, right.age]),
        np.concatenate([[False], left.is_sample, right.is_sample]),
    )


def durations(tree: TimeTree) -> NDArray[np.float64]:
    """Of the branch above each node; 0 for the root."""
    return np.where(tree.parent < 0, 0.0, tree.age[tree.parent] - tree.age)


def from_the_root(tree: TimeTree) -> list[int]:
    """The nodes, each after its parent."""
    depth = Forest(tree.parent[None]).sum_above(np.ones(len(tree.parent), np.int64))
    return [int(node) for node in np.argsort(depth, kind="stable")]
