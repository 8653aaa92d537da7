"""The trees of a run after its burn-in, read in one pass over the store."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fbdmpi.store.reader import Store
from fbdmpi.summaries.trees import Trees

MOST_NODES = 24_000_000  # 100,000 trees of 120 taxa; beyond it the trees are thinned evenly
MOST_CURVE_TREES, MOST_CURVE_NODES = 1_000, 2_000_000
MOST_TRACE_POINTS = 600


@dataclass(frozen=True, eq=False)
class Posterior:
    trees: Trees  # run after run
    stride: int  # samples from one of them to the next
    few_trees: Trees  # enough for curves through time
    few_rates: NDArray[np.float64]  # [tree of `few_trees`, clock, node]
    trace_samples: NDArray[np.int64]  # evenly spaced, burn-in included
    trace_values: NDArray[np.float64]  # [run, one of `trace_samples`, column]


def read_posterior(store: Store, burn_in: int) -> Posterior:
    analysis, total = store.header.analysis, store.checkpoint.samples
    names, runs = tuple(taxon.name for taxon in analysis.taxa), analysis.settings.runs
    nodes = 2 * len(names) - 1
    stride = math.ceil((total - burn_in) * runs * nodes / MOST_NODES)
    kept = np.arange(burn_in, total, stride)
    step = math.ceil(len(kept) * runs / min(MOST_CURVE_TREES, MOST_CURVE_NODES / nodes))
    traced = np.arange(0, total, math.ceil(total / MOST_TRACE_POINTS))
    parent, age = np.empty((runs, len(kept), nodes), np.int32), np.empty((runs, len(kept), nodes))
    rates, values = [], []
    for block in store.blocks():
        first, last = np.searchsorted(kept, [block.start, block.stop])
        parent[:, first:last] = block.parent[:, kept[first:last] - block.start]
        age[:, first:last] = block.age[:, kept[first:last] - block.start]
        for parts, array, wanted in ((rates, block.rate, kept[::step]), (values, block.values, traced)):
            parts.append(array[:, wanted[(wanted >= block.start) & (wanted < block.stop)] - block.start])
    trees, few = (
        Trees(names, parent[:, ::each].reshape(-1, nodes), age[:, ::each].reshape(-1, nodes)) for each in (1, step)
    )
    rate = np.concatenate(np.concatenate(rates, axis=1))
    return Posterior(trees, stride, few, rate, traced, np.concatenate(values, axis=1))
