"""The joint step of ages and autocorrelated rates is exact whatever its derivatives, so only its reach tests them."""

import numpy as np
import pytest
from engine import traces
from engine.analyses import clock, dna, load, start_chain, with_data

from benchmarks.trees import simulate_tree
from fbdmpi.mcmc.schedule.blocks import moves_in
from fbdmpi.models.clocks import CLOCKS
from fbdmpi.models.likelihoods.evolution import evolve, gtr
from fbdmpi.models.trees.history import BirthDeath

TAXA, SITES = 12, 6000
TREE = {"prior": "birth_death", "diversification": 0.03, "turnover": 0.5, "extant_fraction": 1}


@pytest.mark.parametrize(
    "models",
    [("autocorrelated",), ("geometric_brownian",), ("autocorrelated", "geometric_brownian") * 2],
    ids=["nodes", "midpoints", "clock by clock"],
)
def test_long_sequences_leave_the_steps_long(models):
    """A step along the prior alone would be as short as the lengths are precise, which is about 0.02."""
    rng = np.random.default_rng(1)
    tree = simulate_tree(BirthDeath(0.06, 0.03, 0.0, 1.0), 60.0, rng, range(TAXA, TAXA + 1))
    clocks = [clock(model, f"clock{place}" * bool(place)) for place, model in enumerate(models)]
    lengths = CLOCKS["autocorrelated"]().lengths(tree, {"rate": 0.005, "variance": 1.0}, rng)
    genes = [
        dna(f"gene{place}", evolve(tree, lengths, gtr([1] * 6, [0.25] * 4), SITES // len(clocks), rng), clock=each.name)
        for place, each in enumerate(clocks)
    ]
    taxa = {f"E{i}": {"age": 0} for i in range(TAXA)}
    analysis = load({"taxa": taxa, "tree": TREE | {"root_age": "gamma(shape=30, rate=0.5)"}})
    chain = start_chain(with_data(analysis, genes, clocks, relative_rates=False))
    traces.warm_up(chain, 60)
    (move,) = (each for each in moves_in(chain.cycle) if each.name.startswith("ages and rates"))
    assert move.tuning["step.size"][0] > 0.15
