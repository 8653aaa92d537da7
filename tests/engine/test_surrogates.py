"""The surrogate likelihood: its choice, its fit, and that the chain stays exact however bad it is."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from engine import targets, traces
from engine.analyses import ALL_CLOCKS, changed_tiny, clock, dna, load, samples, start_chain, with_data
from engine.test_ranks import on_ranks
from reference import likelihood as reference

from fbdmpi.config.describe import describe
from fbdmpi.mcmc.surrogates.correction import NAME, WANTED_ACCEPTANCE
from fbdmpi.models.likelihoods import packing
from fbdmpi.models.likelihoods.evolution import evolve, gtr
from fbdmpi.models.likelihoods.exact import Exact
from fbdmpi.models.surrogates import fixed_trees
from fbdmpi.spec import TimeTree

LIMIT, SAMPLES = 5.2, 2000
TOPOLOGY, PARENT = "(((A,B),C),(D,E));", np.array([5, 5, 6, 7, 7, 6, 8, 8, -1], np.int32)
LENGTHS = {  # above each of those nodes
    "even": [0.05, 0.05, 0.1, 0.08, 0.08, 0.05, 0.1, 0.12, 0],
    "zero": [0, 0, 0.1, 0.08, 0.08, 0.1, 0, 0.01, 0],
    "far from a clock": [0.3, 0.01, 0.02, 0.01, 0.2, 0.01, 0.2, 0.02, 0],
}
slow = pytest.mark.slow


def with_surrogate(analysis, choice="always"):
    partitions = tuple(each.without_empty_rows() for each in analysis.partitions)
    return replace(analysis, partitions=partitions, settings=replace(analysis.settings, surrogate=choice))


def simulated(sites, lengths="even", model="HKY+G", clock_model="lognormal", topology=TOPOLOGY):
    tree = {"prior": "birth_death", "root_age": "gamma(shape=40, rate=1)", "topology": topology}
    tree |= {"diversification": 0.05, "turnover": 0.5, "extant_fraction": 1}
    substitution = replace(gtr([1, 3, 1, 1, 3, 1], [0.3, 0.2, 0.2, 0.3]), site_rates=np.array([0.1, 0.5, 1, 2.4]))
    truth = TimeTree(PARENT, np.array([0, 0, 0, 0, 0, 1, 2, 2, 3], float))
    cells = evolve(truth, np.array(LENGTHS[lengths]), substitution, sites, np.random.default_rng(sites))
    analysis = load({"taxa": dict.fromkeys("ABCDE", 0), "tree": tree})
    assert [taxon.name for taxon in analysis.taxa] == list("ABCDE")
    return with_data(analysis, [dna("gene", cells, model)], [clock(clock_model)])


def warm_chain(analysis, warmup=60, heat=1, **options):
    chain = start_chain(analysis, **options)
    chain.warmup_samples, chain.heat = warmup, heat
    traces.warm_up(chain, warmup)
    return chain


def acceptance(chain):
    made, accepted = chain.acceptance()[NAME]
    return accepted / made


def test_it_is_chosen_for_many_changes_on_a_fixed_tree():
    long, short = simulated(5000), simulated(1000)
    assert "surrogate" in describe(long)
    assert [each.tolist() for each in fixed_trees(long).values()] == [[5, 5, 7, 6, 6, 7, 8, 8, -1]]
    for other in short, with_surrogate(long, "never"), simulated(5000, topology="((A,B,C),(D,E));"):
        assert not fixed_trees(other)
    assert fixed_trees(with_surrogate(short))
    assert not fixed_trees(with_surrogate(simulated(5000, topology="((A,B),C,(D,E));")))


@pytest.mark.parametrize("lengths", LENGTHS)
@pytest.mark.parametrize(("model", "clock_model"), [("GTR+G", "lognormal"), ("HKY+G", "strict"), ("JC", "gamma")])
def test_a_sample_costs_one_exact_likelihood_which_is_logged(monkeypatch, lengths, model, clock_model):
    analysis = simulated(20_000, lengths, model, clock_model)
    chain, calls, plain = warm_chain(analysis), [], Exact.log_likelihood
    others = [warm_chain(analysis, seed=seed) for seed in (2, 3)]  # one chain's few decisions are far from independent
    monkeypatch.setattr(Exact, "log_likelihood", lambda *arguments: calls.append(1) or plain(*arguments))
    for _ in range(20):
        chain.advance(tune=False)
        sample = chain.sample()
    assert len(calls) == 20
    assert np.mean([acceptance(each) for each in (chain, *others)]) > 0.6
    assert_logs_the_exact_likelihood(analysis, chain, sample)


@pytest.mark.parametrize("lengths", LENGTHS)
def test_a_surrogate_that_misses_a_bent_ridge_still_has_its_sequences_accepted(lengths):
    """Five taxa hardly tell the gamma's shape from invariable sites, so warm-up may choose several short sequences."""
    analysis = simulated(20_000, lengths, "GTR+G+I")
    chain = warm_chain(analysis)
    for _ in range(20):
        chain.advance(tune=False)
    assert acceptance(chain) > WANTED_ACCEPTANCE
    assert_logs_the_exact_likelihood(analysis, chain, chain.sample())


def assert_logs_the_exact_likelihood(analysis, chain, sample):
    values = dict(zip(chain.columns, sample.values, strict=True))
    expected = reference.log_likelihood(analysis, sample.tree, sample.rate, values)
    assert values["log_likelihood"] == chain.log_likelihood == pytest.approx(expected, abs=0.01)


def test_its_gradient_is_nearly_the_exact_one():
    chain = warm_chain(simulated(20_000))
    (surrogate,) = chain.model.surrogates
    exact, found = surrogate.exact.gradient(surrogate.values())[1], surrogate.gradient()
    deviation = np.sqrt(-surrogate.tuning["bend"][:5])
    assert np.abs((found[:5] - exact[:5]) / deviation).max() < 0.1 < np.abs(exact[:5] / deviation).max()


def test_a_restored_chain_goes_on_alike_also_from_within_warm_up():
    analysis = simulated(5000, clock_model="autocorrelated")
    chain = start_chain(analysis)
    chain.warmup_samples = 10
    for tune in [True] * 10 + [False] * 3:
        saved, other = chain.snapshot(), start_chain(analysis, seed=2)
        other.warmup_samples = 10
        assert not other.restore(saved)
        for each in chain, other:
            each.advance(tune)
        assert np.array_equal(chain.sample().values, other.sample().values)
        assert chain.acceptance() == other.acceptance()


def test_any_number_of_ranks_gives_the_same_samples(monkeypatch):
    monkeypatch.setattr(packing, "MOST_PATTERNS", packing.FEWEST_PATTERNS)
    analysis = simulated(5000, model="K80")

    def work(ranks, _):
        chain = warm_chain(analysis, 4, ranks=ranks)
        sent = ranks and ranks.messages
        values = chain.sample().values
        assert not ranks or ranks.messages == sent > 0  # a rank may log alone
        return values

    alone = work(None, None)
    assert all(np.array_equal(found, alone) for found in on_ranks(3, work))


def spoil(chain, strength):
    """Makes each surrogate pull every coordinate up, by a few units of log density over its range."""
    surrogates = chain.model.surrogates
    states = [[each.values() for each in surrogates] for _ in samples(chain, 30)]
    for surrogate, own in zip(surrogates, zip(*states, strict=True), strict=True):
        centre = np.mean(own, axis=0)
        spoilt = {"centre": centre, "span": 2 * centre, "slope": strength / centre, "bend": -strength / centre**2}
        spoilt["curvature"] = -0.2 * strength * (1 - np.eye(len(centre))) / np.outer(centre, centre)
        for name, array in spoilt.items():
            surrogate.tuning[name][...] = array
    chain.model.state.refresh()


@cache
def silent_target(case):
    """Its characters say nothing, so the posterior is the prior. Fossils cut the branches of a fixed tree."""
    tree, _, characters = case.partition(" + ")
    if tree != "fossils":
        return targets.target(f"{tree} + {characters} flat rich")
    clades = {"AB": {"taxa": ["A", "B"], "monophyly": "extant"}, "ABC": targets.ABC}
    plain = changed_tiny("constant", targets.YOUNG_ROOT, clades=clades)
    analysis = targets.with_silent_characters(plain, f"{characters} flat rich")
    return targets.Target(analysis, targets.simulated_means(plain, targets.DRAWS), targets.known_priors)


QUICK = ["fossils + autocorrelated", "conditional + lognormal"]
OTHERS = [f"{tree} + {model}" for tree in ("fossils", "conditional") for model in (*ALL_CLOCKS, "gamma GTR")]


@pytest.mark.parametrize(
    ("case", "effort", "reach"),
    [
        (QUICK[0], 2, 1),
        (QUICK[1], 20, 1),  # the bad surrogate holds the chain for long in the tails of the clock's rate
        *(pytest.param(case, 10, reach, marks=slow) for case in OTHERS for reach in (0.3, 2)),
    ],
)
def test_a_surrogate_that_is_bad_on_purpose(case, effort, reach):
    target = silent_target(case)
    chain = warm_chain(with_surrogate(target.analysis), 100)
    spoil(chain, 0.5)
    chain.correction.tuning["reach"][:] = reach
    chain.correction.proposals = chain.correction.acceptances = 0
    assert traces.confirmed_misfits(chain, SAMPLES * effort, target.misfits, LIMIT) == []
    assert 0.1 < acceptance(chain) < 0.9


def test_without_the_decision_such_a_surrogate_is_noticed(monkeypatch):
    target = silent_target(QUICK[0])
    chain = warm_chain(with_surrogate(target.analysis), 100)
    spoil(chain, 0.5)
    monkeypatch.setattr(type(chain.model), "surrogate_error", lambda _: 0.0)
    assert any("standard errors" in line for line in target.misfits(traces.record(chain, 2 * SAMPLES), LIMIT))


def quantities(chain, count):
    """The columns, and the ages of the splits from the youngest."""
    rows = [
        np.r_[chain.sample().values, np.sort(chain.model.state.tree.age[5:])] for _ in traces.advancing(chain, count)
    ]
    return dict(zip([*chain.columns, *(f"age {rank}" for rank in range(4))], np.transpose(rows), strict=True))


@pytest.mark.parametrize(
    ("sites", "lengths", "clock_model", "heat", "count"),
    [
        (150, "zero", "lognormal", 0.5, SAMPLES),
        *(
            pytest.param(*case, 10 * SAMPLES, marks=slow)
            for case in [
                (40, "even", "white_noise", 1),
                (3000, "zero", "gamma", 1),
                (3000, "zero", "geometric_brownian", 1),
                (3000, "far from a clock", "strict", 1),
                (3000, "far from a clock", "strict", 0.02),
                (500, "even", "autocorrelated", 1),
            ]
        ),
    ],
)
def test_the_posterior_is_that_without_a_surrogate(sites, lengths, clock_model, heat, count):
    analysis = simulated(sites, lengths, "K80+G", clock_model)
    plain, found = (
        quantities(warm_chain(with_surrogate(analysis, choice), 200, heat), count) for choice in ("never", "always")
    )
    expected = {name: (each.mean(), traces.standard_error(each)) for name, each in plain.items() if np.ptp(each)}
    assert traces.misfits(found, expected, LIMIT) == []
