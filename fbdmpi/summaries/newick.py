"""Trees as Newick text. Arrays lay out many trees at once, so that formatting the numbers is the only real cost."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fbdmpi.summaries.forest import Forest

NUMBER = "%.14g"  # only 0 is written as 0
NODES_AT_ONCE = 50_000


def quoted(name: str) -> str:
    """A NEXUS word. A bare underscore would be read as a space."""
    return name if re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name) else "'" + name.replace("'", "''") + "'"


def newick_trees(
    parent: NDArray[np.int32], age: NDArray[np.float64], rate: NDArray[np.float64], clocks: Sequence[str]
) -> Iterator[str]:
    """From [tree, node] and [tree, clock, node]. Tips are numbered from 1, and the root carries its age."""
    nodes = parent.shape[1]
    keys = ["rate", *("rate_" + re.sub(r"\W", "_", clock) for clock in clocks[1:])][: len(clocks)]
    note = "[&" + ",".join(f"{key}={NUMBER}" for key in keys) + "]" if keys else ""
    template = f"%s%s{note}:{NUMBER}%s" * (nodes - 1) + f")[&age={NUMBER}];"
    labels = np.array([str(node + 1) if 2 * node < nodes else ")" for node in range(nodes)], object)
    step = max(1, NODES_AT_ONCE // nodes)
    for first in range(0, len(parent), step):
        trees = slice(first, first + step)
        order, opened, is_first = _layout(parent[trees])
        rows, branch = np.arange(first, first + len(order))[:, None], order[:, :-1]
        fields = [
            np.array("(", object) * opened[:, :-1],
            labels[branch],
            *(rate[rows, clock, branch] for clock in range(len(keys))),
            age[rows, parent[rows, branch]] - age[rows, branch],
            np.array(["", ","], object)[is_first[:, :-1].astype(int)],
        ]
        table = np.stack(fields, axis=2, dtype=object).reshape(len(order), -1)
        for row, root_age in zip(table.tolist(), age[rows[:, 0], order[:, -1]].tolist(), strict=True):
            yield template % (*row, root_age)


def _layout(parent: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    """[tree, place in postorder]: the node, the brackets that open before it, and whether it is a first child."""
    forest, (trees, nodes) = Forest(parent), parent.shape
    branches, above = forest.branches, forest.parent[forest.branches]
    size = forest.sum_below(np.ones(parent.size, np.int64))
    first_child = np.full(parent.size, parent.size)
    np.minimum.at(first_child, above, branches)
    is_first, skipped = np.zeros(parent.size, np.bool_), np.zeros(parent.size, np.int64)
    is_first[branches] = first_child[above] == branches
    skipped[branches] = np.where(is_first[branches], 0, size[first_child[above]])
    start = forest.sum_above(skipped) + np.repeat(nodes * np.arange(trees), nodes)
    order = np.empty(parent.size, np.int64)
    order[start + size - 1] = np.arange(parent.size)
    opened = np.bincount(start[size > 1], minlength=parent.size)
    return (order % nodes).reshape(parent.shape), opened.reshape(parent.shape), is_first[order].reshape(parent.shape)
