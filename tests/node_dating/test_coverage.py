"""Heath's (2012) simulation study: how often 95% intervals hold the true node ages, under each prior on the lags."""

import numpy as np
import pytest
from engine import traces
from engine.analyses import load, start_chain
from reference import trees

from fbdmpi.simulation.characters import evolve, gtr
from fbdmpi.simulation.history import BirthDeath, Budget, history_of_species
from fbdmpi.simulation.nexus import NUCLEOTIDES
from fbdmpi.simulation.texts import newick
from fbdmpi.simulation.trees import durations, sampled_tree

TIPS, TREES, SAMPLES = 20, 100, 400
HYPERPRIORS = {"process": {"categories": 3}, "vague": {"rule": "vague"}, "informative": {"rule": "informative"}}
PUBLISHED = {
    "process": (0.970, 0.955, 0.926, 0.811),
    "vague": (0.946, 0.941, 0.877, 0.689),
    "informative": (0.831, 0.734, 0.566, 0.354),
}


def data_set(seed):
    """A tree, its sequences, and for each of the four sets of lags the fossils' ages by node."""
    rng = np.random.default_rng(seed)
    while True:
        tree = sampled_tree(history_of_species(BirthDeath(0.02, 0.01, 0.0, 1.0), TIPS, rng, Budget()))
        root, old = trees.root(tree), np.flatnonzero((tree.age > 4) & (tree.parent >= 0))
        if len(old) >= 9:
            break
    model = gtr(rng.dirichlet([2] * 6), rng.dirichlet([5] * 4), rng.gamma(8, 1 / 16))
    cells = evolve(tree, durations(tree) / tree.age[root] * rng.gamma(4, 1 / 8), model, 1000, rng)
    nodes = np.append(rng.choice(old, 9, replace=False), root)
    ages = tree.age[nodes]
    step = ages.min() / 2
    longer = rng.permutation(np.flatnonzero(ages > 6 * step))[:2]
    middling = rng.permutation(np.setdiff1d(np.flatnonzero(ages > 3 * step), longer))[:3]
    lags = np.full((4, 10), step)
    lags[1:3, longer], lags[2, middling], lags[3] = 6 * step, 3 * step, rng.uniform(0, np.minimum(6 * step, ages))
    return tree, cells, [dict(zip(nodes.tolist(), ages - row, strict=True)) for row in lags]


def coverage(seed, lags, hyperprior, samples=SAMPLES):
    tree, cells, fossils = data_set(seed)
    root, priors = trees.root(tree), {node: f"hierarchical(min={age})" for node, age in fossils[lags].items()}
    labels = {node: f"n{node}" for node in range(len(tree.age)) if node != root}
    rates = {"diversification": "uniform(0, 1)", "turnover": "uniform(0, 1)", "extant_fraction": 1}
    document = {
        "data": "dna.fasta",
        "partitions": {"dna": {"model": "GTR+G", "shape": "exponential(rate=2)"}},
        "clades": {labels[node]: {"age": prior} for node, prior in priors.items() if node != root},
        "tree": {"prior": "birth_death", "topology": newick(tree, labels), "root_age": priors[root], **rates},
        "calibration_hyperprior": HYPERPRIORS[hyperprior],
        "clock": {"model": "strict", "rate_per_root_age": "gamma(shape=4, rate=8)"},
    }
    fasta = "".join(f">n{tip}\n{''.join(NUCLEOTIDES[row])}\n" for tip, row in enumerate(cells))
    chain, rows = start_chain(load(document, **{"dna.fasta": fasta})), []
    traces.warm_up(chain, samples // 3)
    for _ in range(samples):
        chain.advance(tune=False)
        rows.append(chain.sample().values)
    nodes = range(TIPS, len(tree.age))
    columns = [chain.columns.index("root_age" if node == root else f"age(n{node})") for node in nodes]
    low, high = np.quantile(np.array(rows)[:, columns], [0.025, 0.975], axis=0)
    return np.mean((low < tree.age[TIPS:]) & (tree.age[TIPS:] < high))


@pytest.mark.slow
@pytest.mark.parametrize("lags", range(4), ids="ABCD".__getitem__)
@pytest.mark.parametrize("hyperprior", HYPERPRIORS)
def test_published_coverage(hyperprior, lags):
    """The published figure has the same sampling error as ours."""
    shares = [coverage(seed, lags, hyperprior) for seed in range(TREES)]
    assert np.mean(shares) == pytest.approx(PUBLISHED[hyperprior][lags], abs=4 * np.std(shares) * np.sqrt(2 / TREES))
