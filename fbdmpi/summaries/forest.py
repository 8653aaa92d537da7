"""Sums over many trees at once. Pointer doubling takes log(depth) array operations, even on a comb."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Integer = TypeVar("Integer", np.int64, np.uint64)
Index = TypeVar("Index", np.int32, np.int64)


class Forest:
    """Trees [tree, node] with their nodes numbered straight through."""

    def __init__(self, parent: NDArray[np.int32]) -> None:
        trees, nodes = parent.shape
        self.parent: NDArray[np.int64] = np.where(parent < 0, -1, parent + nodes * np.arange(trees)[:, None]).ravel()
        self.branches = np.flatnonzero(self.parent >= 0)  # every node but the roots

    def sum_below(self, weights: NDArray[Integer]) -> NDArray[Integer]:
        """For each node, the weights of itself and its descendants."""
        total = weights.copy()
        for nodes, ancestors in self._leaps():
            np.add.at(total, ancestors, total[nodes])
        return total

    def sum_above(self, weights: NDArray[Integer]) -> NDArray[Integer]:
        """For each node, the weights of itself and its ancestors."""
        total = weights.copy()
        for nodes, ancestors in self._leaps():
            total[nodes] += total[ancestors]
        return total

    def _leaps(self) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """The nodes that have an ancestor 1, 2, 4, ... steps up, with that ancestor."""
        leap, nodes = self.parent.copy(), self.branches
        while nodes.size:
            ancestors = leap[nodes]
            yield nodes, ancestors
            leap[nodes] = further = leap[ancestors]
            nodes = nodes[further >= 0]


def nearest_above(parent: NDArray[Index], is_marked: NDArray[np.bool_]) -> NDArray[Index]:
    """Each node's youngest marked ancestor, or -1. `parent` is a tree's or a forest's."""
    above, nodes = parent.copy(), np.flatnonzero(parent >= 0)
    while (nodes := nodes[~is_marked[above[nodes]]]).size:
        above[nodes] = further = above[above[nodes]]
        nodes = nodes[further >= 0]
    return above
