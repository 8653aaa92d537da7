"""Common ancestors in many trees at once."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fbdmpi.summaries.forest import Forest


class Ancestry:
    """Of trees [tree, node], which may have polytomies. In preorder, a node's descendants follow it in one stretch."""

    def __init__(self, parent: NDArray[np.int32]) -> None:
        forest = Forest(parent)
        size = forest.sum_below(np.ones(parent.size, np.int64))
        by_parent = forest.branches[np.argsort(forest.parent[forest.branches], kind="stable")]
        above = forest.parent[by_parent]
        passed = np.cumsum(size[by_parent]) - size[by_parent]
        after_parent = np.zeros(parent.size, np.int64)
        after_parent[by_parent] = 1 + passed - passed[np.searchsorted(above, above)]
        self.parent = parent
        self.trees = np.arange(len(parent))
        self._place = forest.sum_above(after_parent).reshape(parent.shape)
        self._end = self._place + size.reshape(parent.shape)

    def common_ancestor(self, nodes: ArrayLike) -> NDArray[np.int64]:
        """[tree], of the same nodes in every tree or of [tree, member]."""
        members = np.broadcast_to(nodes, (len(self.trees), np.shape(nodes)[-1]))
        places = self._place[self.trees[:, None], members]
        node, last = members[self.trees, places.argmin(axis=1)].astype(np.int64), places.max(axis=1)
        while (short := np.flatnonzero(self._end[self.trees, node] <= last)).size:
            node[short] = self.parent[short, node[short]]
        return np.asarray(node)

    def above(self, node: NDArray[np.int64]) -> NDArray[np.int64]:
        """[tree]: the parent, or -1 for the root."""
        return self.parent[self.trees, node].astype(np.int64)

    def from_the_tips(self, tree: int) -> list[int]:
        """The nodes of one tree, each before its parent."""
        return [int(node) for node in np.argsort(-self._place[tree])]
