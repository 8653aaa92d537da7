"""The Dirichlet processes of calibrations and of the clock."""

from dataclasses import replace

import numpy as np
import pytest
from engine import schedules, targets, traces
from engine.analyses import dna, gamma_prior, samples, start_chain, total_evidence, with_data
from fbdmpi.engine.moves.given_histories import GivenHistories
from fbdmpi.engine.moves.rate_categories import AgeWithCategories, Reseat
from fbdmpi.engine.moves.schedule import Schedule
from node_dating.chains import BIRTH_DEATH, NINE, analysis, logged, misfits, mostly, simulated
from reference import likelihood, trees
from reference import node_dating as reference
from scipy import stats

from fbdmpi.mcmc.chain import Chain
from fbdmpi.spec import Clock, ModelSpec, Prior, TimeTree
from fbdmpi.spec.priors.dirichlet import concentration_for, expected_categories


def fixed(value):
    return Prior("fixed", (value,))


def process(rate, variance, concentration, per_root_age=False):
    rates = {"rate_per_root_age" if per_root_age else "rate": rate}
    return Clock("", ModelSpec("dirichlet_process", rates | {"variance": variance, "concentration": concentration}))


def hierarchical():
    minima = {"ab": 0.2, "abc": 1, "de": 0.1, "four": 2}
    clades = {name: {"age": f"hierarchical(min={age})"} for name, age in minima.items()}
    clades["fg"] = {"age": "uniform(0, 3)", "stem_age": "hierarchical(min=1)"}
    tree = BIRTH_DEATH | {"topology": NINE, "root_age": "hierarchical(min=3)"}
    return analysis(tree, clades=clades, calibration_hyperprior={"categories": 3})


CLOCKS = {
    "free": process(gamma_prior(0.01), gamma_prior(0.5), gamma_prior(2)),
    "published": process(fixed(0.5), fixed(0.5), gamma_prior(2), per_root_age=True),
    "strict per root age": Clock("", ModelSpec("strict", {"rate_per_root_age": gamma_prior(0.5)})),
}


def test_known_concentrations():
    assert [concentration_for(3, fossils, "", ()) for fossils in (10, 14)] == pytest.approx(
        [1.05219, 0.85483], abs=1e-5
    )
    assert expected_categories(1.24, 44) == pytest.approx(5.01, abs=0.005)


def test_the_density_of_hierarchical_calibrations():
    model = hierarchical()
    chain = start_chain(model)
    calibrations, chain.model.state.audit_every = chain.model.state.calibrations, 3
    for sample, values in samples(chain, 20):
        rates = np.exp(calibrations.log_rates)
        assert calibrations.log_density == pytest.approx(reference.log_calibrations(model, sample.tree, rates))
        assert values["calibration_categories"] == len(set(rates))


def test_the_categories_of_four_known_lags():
    clades = {name: {"age": "hierarchical(min=1)"} for name in "WXY"}
    tree = BIRTH_DEATH | {"topology": "((((a,b)W,c)X,d)Y,e);", "root_age": "hierarchical(min=1)"}
    hyperprior = {"concentration": 1, "rate": "gamma(shape=2, rate=14)"}
    model = analysis(tree, "abcde", clades=clades, calibration_hyperprior=hyperprior)
    comb = TimeTree(np.array([5, 5, 6, 7, 8, 6, 7, 8, -1], np.int32), np.array([0.0] * 5 + [2, 3, 21, 41]))
    chain, counts = Chain(model, comb, np.random.SeedSequence(1), mostly("calibration category")), []
    for _ in range(20_000):
        chain.advance(tune=False)
        counts.append(chain.model.state.calibrations.count.value[0])
    expected = {count: (share, 5e-5) for count, share in enumerate([0.1529, 0.4606, 0.3242, 0.0623], 1)}
    assert misfits({count: np.equal(counts, count) for count in expected}, expected) == []


@pytest.mark.parametrize("name", CLOCKS)
def test_the_clock_against_its_reference(name):
    plan = CLOCKS[name]
    model = total_evidence("constant", [plan])
    chain = start_chain(model)
    clock = chain.model.groups[0].clock
    scored = np.flatnonzero(np.any([partition.cells.any(axis=1) for partition in model.partitions], axis=0))
    for step, (sample, values) in enumerate(samples(chain, 9)):
        chain.model.state.audit_every = (0, 0, 11)[step % 3]
        tree, parents = sample.tree, trees.reduced(sample.tree, scored)
        branches = [node for node, parent in parents.items() if parent >= 0 and tree.age[parent] > tree.age[node]]
        rate = clock.rate.value[0] / (tree.age[list(parents)].max() if "rate_per_root_age" in plan.model.options else 1)
        variables = np.asarray(clock.variable)
        assert sample.rate[0, branches] == pytest.approx(rate * np.exp(variables[branches]))
        assert values["log_likelihood"] == pytest.approx(
            likelihood.log_likelihood(model, tree, sample.rate, values), rel=1e-5
        )
        if "concentration" in plan.model.options:
            variance = clock.variance.value[0]
            base = stats.loggamma(1 / variance, np.log(variance)).logpdf
            expected = reference.log_dirichlet_process(variables[list(parents)], values["clock_concentration"], base)
            assert clock.log_density == pytest.approx(expected)
            assert values["clock_categories"] == len(set(variables[branches]))


def assert_like_weighted_draws(cycle, rate, concentration, ages):
    """Three taxa, whose sequences want a long branch to `a`. The age of `ab` is uniform between `ages`."""
    rng, draws = np.random.default_rng(1), 200_000
    patterns = {(0, 0, 0): 14, (1, 0, 0): 9, (0, 0, 1): 2}
    cells = (1 << np.repeat(list(patterns), list(patterns.values()), axis=0).T).astype(np.uint32)
    clades = {"ab": {"age": ages[0] if ages[0] == ages[1] else f"uniform{ages}"}}
    model = analysis({"prior": "flat", "topology": "((a,b)ab,c);", "root_age": 1}, "abc", clades=clades)
    model = with_data(model, [dna("gene", cells)], [process(rate, fixed(0.7), concentration)], relative_rates=False)
    rates, concentrations = (
        np.full(draws, prior.arguments[0]) if prior.is_fixed else rng.gamma(4, 1 / prior.arguments[1], draws)
        for prior in (rate, concentration)
    )
    tables = reference.restaurant(rng, concentrations, 4)
    drawn = rates[:, None] * np.take_along_axis(rng.gamma(1 / 0.7, 0.7, (draws, 4)), tables, axis=1)
    age = rng.uniform(*ages, draws)
    kept = np.exp(-4 / 3 * np.array([age * drawn[:, 0], age * drawn[:, 1], drawn[:, 2] + (1 - age) * drawn[:, 3]]))
    weights = np.ones(draws)
    for pattern, count in patterns.items():
        is_same = np.equal.outer(np.arange(4), pattern)[..., None]
        weights *= ((1 - kept) / 4 + is_same * kept).prod(axis=1).sum(axis=0) ** count
    quantities = {"clock_categories": (tables == np.arange(4)).sum(axis=1), "clock_rate": rates}
    quantities |= {"clock_concentration": concentrations, **dict(zip("abc", drawn.T, strict=False))}
    quantities |= {"age(ab)": age} if np.ptp(age) else {}
    of_tip = {name: lambda chain, tip=tip: chain.model.groups[0].clock.rates()[tip] for tip, name in enumerate("abc")}
    columns = logged(model, 3000, cycle, **of_tip)
    expected = {name: simulated(values, weights) for name, values in quantities.items() if name in columns}
    assert misfits(columns, expected) == []


@pytest.mark.parametrize(
    "moves",
    [
        ("rate category",),
        ("category rate", "rate category"),
        ("categories against clock", "rate category"),
        ("concentration", "rate category"),
    ],
    ids=lambda moves: moves[0],
)
def test_each_move_of_the_clock_against_weighted_draws(moves):
    rate = gamma_prior(0.2) if "categories against clock" in moves else fixed(0.2)
    concentration = gamma_prior(1.5) if "concentration" in moves else fixed(1.5)
    assert_like_weighted_draws(mostly(*moves), rate, concentration, (0.6, 0.6))


def test_an_age_with_its_branches_categories_against_weighted_draws():
    def cycle(_, model):
        state, clock = model.state, model.groups[0].clock
        steps = [(Reseat("for the root and c", state, clock), 1), (AgeWithCategories("tested", state, clock), 20)]
        return Schedule(state, [(GivenHistories("histories", state, model.histories, steps, Schedule(state, [])), 3)])

    assert_like_weighted_draws(cycle, fixed(0.2), fixed(1.5), (0.05, 0.95))


def test_silent_characters_leave_a_tree_with_fossils_and_its_rates_at_their_prior():
    """Fossils come and go as ancestors, and `C`, which has no characters, changes which nodes carry rates."""
    target = targets.target("constant + strict flat")
    model = replace(target.analysis, clocks=(process(gamma_prior(0.5), fixed(0.5), fixed(1.0), per_root_age=True),))
    chain, rows = start_chain(model), []
    traces.warm_up(chain, 500)
    clock, state = chain.model.groups[0].clock, chain.model.state
    for _ in range(4000):
        chain.advance(tune=False)
        variables = np.asarray(clock.variable)
        own, above = variables[0], variables[state.characters.parent[0]]
        rows.append(
            [*state.tree.parent, *state.tree.age, np.exp(own), np.exp(above), own == above, clock.rate.value[0]]
        )
    parent, age, rest = np.split(np.array(rows), [state.tree.size, 2 * state.tree.size], axis=1)
    found = traces.tree_quantities(model, traces.Trace(parent.astype(int), age, {}))
    expected = {"own": 1, "above": 1, "tied": 0.5, "rate": 0.5}
    assert misfits(found | dict(zip(expected, rest.T, strict=True)), target.expected | expected) == []


def test_the_jump_of_the_root_with_rates_that_stay_with_their_nodes():
    target = targets.target("four living + strict flat rich")
    model = replace(target.analysis, clocks=(process(gamma_prior(0.5), fixed(0.5), fixed(1.0), per_root_age=True),))
    jumps = schedules.DominatedBy("strict root jump")

    def cycle(analysis, built):
        own = built.clock_moves()
        return Schedule(built.state, [(jumps(analysis, built), 4), *own])

    chain = start_chain(model, cycle=cycle)
    traces.warm_up(chain, 200)
    del chain.model.parameters.columns["clock_categories"]  # a trace holds only free parameters
    trace = traces.record(chain, 4000)
    found = traces.tree_quantities(model, trace) | {"rate": trace.parameters["clock_rate_per_root_age"]}
    assert misfits(found, target.expected | {"rate": 0.5}) == []
    assert chain.acceptance()[schedules.TESTED][1] > 4000


def test_scaling_all_ages():
    """With two taxa and with five, on which a wrong power of the factor would show."""
    tree = BIRTH_DEATH | {"diversification": 1e-9, "extant_fraction": 0, "root_age": "gamma(shape=5, rate=2)"}
    for taxa in "ab", "abcde":
        partition = dna("gene", np.ones((len(taxa), 5), np.uint32))
        model = with_data(analysis(tree, taxa), [partition], [CLOCKS["strict per root age"]], relative_rates=False)
        assert misfits(logged(model, 2000, mostly("all ages")), {"root_age": 2.5}) == []


@pytest.mark.parametrize("name", ["hierarchical", *CLOCKS])
def test_a_resumed_chain_is_the_same(name):
    model = hierarchical() if name == "hierarchical" else total_evidence("constant", [CLOCKS[name]])
    whole, resumed = start_chain(model), start_chain(model, seed=2)
    traces.warm_up(whole, 5)
    resumed.restore(whole.snapshot())
    assert np.array_equal(whole.sample().values, resumed.sample().values)
    for chain in whole, resumed:
        traces.warm_up(chain, 5)
    assert np.array_equal(whole.sample().values, resumed.sample().values)
