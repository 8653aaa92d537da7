"""Which partitions get drawn histories of their substitutions."""

from collections.abc import Container, Iterable

import numpy as np

from fbdmpi.engine.clocks.clock import Clock
from fbdmpi.engine.likelihood.histories import Histories
from fbdmpi.engine.likelihood.mapping import Workspace
from fbdmpi.engine.likelihood.mixture import ObservedMixture
from fbdmpi.engine.likelihood.pruning import Pruning

MOST_REPEATS = 10  # sites a pattern. Each site needs its own history, whereas pruning pays by the pattern.
MOST_NEEDED_REPEATS = 1000  # for an autocorrelated clock, whose ages hardly mix without them


def build_histories(likelihoods: Iterable[Pruning], needy: Container[Clock]) -> list[Histories]:
    """One for those that have the same clock and the same taxa."""
    alike: dict[tuple[object, ...], list[Pruning]] = {}
    for each in likelihoods:
        first, *others = each.groups()  # a coding adds a group
        most = MOST_NEEDED_REPEATS if each.clock in needy else MOST_REPEATS
        if not (others or isinstance(first, ObservedMixture)) and repeats([each]) <= most:
            taxa = np.flatnonzero(np.asarray(each.tree.top)[: each.tree.tips] >= 0)
            alike.setdefault((each.clock, *taxa.tolist()), []).append(each)
    costliest_first = sorted(alike.items(), key=lambda item: -sum(each.cost for each in item[1]))
    main = {key[0]: key for key, _ in reversed(costliest_first)}
    work = Workspace()
    return [Histories(prunings, list(key[1:]), work, key == main[key[0]]) for key, prunings in costliest_first]


def repeats(likelihoods: Iterable[Pruning]) -> float:
    """Their mean number of sites a pattern."""
    return float(np.concatenate([each.site_counts for each in likelihoods]).mean())
