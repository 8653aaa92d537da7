"""Ages for a summary tree's nodes. Medians come from different sets of trees, so a child's can exceed its parent's."""

import math

import numpy as np
from numpy.typing import NDArray

TIERS = (0.95, 0.75, 0.5, 0.25, 0.0)  # of support
GAP = 1e-7  # the shortest branch, as a share of the tree's age: a length of 0 would mean an ancestor


def ordered_ages(
    parent: NDArray[np.int64],
    median: NDArray[np.float64],
    support: NDArray[np.float64],
    ancestors: list[int],
    tips: int,
) -> NDArray[np.float64]:
    """Tips keep their medians. Nodes get theirs, the best supported first, as far as those already set allow.

    The parent of each of `ancestors` gets that fossil's age, unless something under it is older.
    """
    above, age, supports = parent.tolist(), median.tolist(), support.tolist()
    gap = [GAP * float(median.max())] * len(above)
    pinned = {above[fossil]: age[fossil] for fossil in ancestors}
    for fossil in ancestors:
        gap[fossil] = 0.0
    is_set = [node < tips for node in range(len(above))]
    for least in TIERS:
        floor, ceiling = [-math.inf] * len(above), [math.inf] * (len(above) + 1)
        for node in range(len(above) - 1):
            floor[above[node]] = max(floor[above[node]], (age[node] if is_set[node] else floor[node]) + gap[node])
        for node in range(len(above) - 1, tips - 1, -1):
            ceiling[node] = ceiling[above[node]] - gap[node]
            if not is_set[node] and supports[node] >= least:
                wanted = floor[node] if pinned.get(node) == floor[node] else age[node]
                age[node], is_set[node] = max(min(wanted, ceiling[node]), floor[node]), True
            if is_set[node]:
                ceiling[node] = age[node]
    return np.array(age)
