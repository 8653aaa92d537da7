"""Clades as 64-bit hashes, and how well the runs agree on them."""

import numpy as np
from numpy.typing import NDArray

from fbdmpi.summaries.forest import Forest

LEAST_FREQUENCY = 0.1


def random_keys(count: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(1, 2**64, count, dtype=np.uint64)


def clade_hashes(parent: NDArray[np.int32], keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """[tree, clade]: the sum of the keys in each clade but the root, in trees reduced to the taxa that have a key."""
    forest = Forest(parent)
    weights = np.zeros(parent.shape, np.uint64)
    weights[:, : len(keys)] = keys
    hashes = forest.sum_below(weights.ravel())
    kept_branches = forest.branches[hashes[forest.branches] != 0]
    forks = np.bincount(forest.parent[kept_branches], minlength=hashes.size) == 2
    clades: NDArray[np.uint64] = hashes[forks & (hashes != keys.sum())]
    return clades.reshape(len(parent), max(int(np.count_nonzero(keys)) - 2, 0))


def split_frequencies(hashes: NDArray[np.uint64]) -> NDArray[np.float64]:
    """From [run, tree, clade] to [run, clade], for the clades that are common in some run."""
    trees = hashes.shape[1]
    counted = [np.unique(run, return_counts=True) for run in hashes]
    common = np.unique(np.concatenate([clades[counts / trees >= LEAST_FREQUENCY] for clades, counts in counted]))
    frequencies = np.zeros((len(hashes), common.size))
    for row, (clades, counts) in zip(frequencies, counted, strict=True):
        place = np.searchsorted(clades, common).clip(max=clades.size - 1)
        row[:] = np.where(clades[place] == common, counts[place] / trees, 0.0)
    return frequencies


def asdsf(frequencies: NDArray[np.float64]) -> float:
    """The average standard deviation of split frequencies."""
    return float(frequencies.std(axis=0, ddof=1).mean()) if frequencies.size else 0.0
