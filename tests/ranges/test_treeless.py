"""Species whose tree is summed out: against a plain twin, a published value, and the form with a tree.

A mean fails beyond 4.5 standard errors, so new seeds raise a false alarm among the 400 here about once in 150 times.
"""

import math

import numpy as np
import pytest
from engine import analyses, schedules, traces
from fbdmpi.engine.moves.schedule import Schedule
from ranges import records
from reference import ranges, treeless

from fbdmpi.errors import InputError
from fbdmpi.runs.check import check
from fbdmpi.spec.record import SampledTree

TABLES = pytest.mark.parametrize("table", [records.RANGES, records.OCCURRENCES], ids=["ranges", "occurrences"])
SKYLINE = {"speciation": [1.2, 0.8, 1.5], "extinction": [0.3, 0.9, 0.5], "fossil_rate": [0.3, 0.6, 0.1]}
TREELESS, LIMIT = {"treeless": True}, 4.5


@TABLES
@pytest.mark.parametrize("tree", records.TREES)
def test_sampled_states_have_the_plain_density(table, tree):
    analysis = records.load(table, records.TREES[tree] | TREELESS | {"condition": "none"})
    chain = analyses.start_chain(analysis)
    chain.model.state.audit_every = 1
    budded, mother = (chain.model.parameters.variables[name] for name in ("budding_ages", "mothers"))
    for sample, values in analyses.samples(chain, 4):
        ages, oldest = records.fossil_ages(chain), values.get("origin_age", values["root_age"])
        expected = treeless.log_density(analysis, values, ages, budded, mother, oldest)
        assert values["log_tree_prior"] == pytest.approx(expected, abs=1e-7)
        assert math.isfinite(ranges.log_density(analysis, SampledTree.of(sample.arrays), values, ages))


def test_known_value():
    """Either of two ranges may be the first, and the other buds from it at any age before its own first fossil."""
    tree = {"origin_age": 7, "extant_fraction": 0.5, "condition": "none", "shifts": [5, 2]} | SKYLINE | TREELESS
    analysis = records.load("taxon FAD LAD\nX 6 4\nY 2.5 1\n", tree)
    chain, total = analyses.start_chain(analysis), 0
    state, variables = chain.model.state, chain.model.parameters.variables
    for daughter, young, old in [(0, 6, 7), (1, 2.5, 4), (1, 4, 7)]:
        variables["mothers"][[daughter, 1 - daughter]] = 1 - daughter, -1
        for _, age, weight in treeless.grid(ranges.Integrals(analysis, {}), young, old):
            variables["budding_ages"][daughter] = age
            state.refresh()
            total += weight * math.exp(state.tree_prior.log_density)
    assert math.log(total) == pytest.approx(-14.004031117666, abs=1e-10)


@TABLES
@pytest.mark.parametrize("tree", ["origin, skyline", "survival, shares"])
def test_short_leaps_keep_the_energy(table, tree):
    """They do so only if the force on the rates is the gradient."""

    def cycle(analysis, model):
        return Schedule(model.state, [(move, 1) for move in schedules.skyline_rates(model, schedules.TESTED)])

    analysis = records.load(table, records.TREES[tree] | TREELESS)
    warm, chain = analyses.start_chain(analysis), analyses.start_chain(analysis, cycle=cycle)
    move = chain.cycle.parts()[0]
    move.tuning["leap.size"][:] = 0.01
    for _ in analyses.samples(warm, 3):
        chain.move_to(warm.position())
        traces.record(chain, 100)
    assert move.acceptances >= move.proposals - 1 >= 299


def quantities(analysis, count):
    chain = analyses.start_chain(analysis)
    traces.warm_up(chain, 200)
    drawn = [(chain.sample(), records.fossil_ages(chain).copy()) for _ in traces.advancing(chain, count)]
    arrays = {name: np.array([sample.arrays[name] for sample, _ in drawn]) for name in drawn[0][0].arrays}
    found = dict(zip(chain.columns, arrays["values"].T, strict=True))
    found |= {f"date {date}": each for date, each in enumerate(np.transpose([ages for _, ages in drawn]))}
    above = np.take_along_axis(arrays["age"], arrays["parent"], axis=1)
    for tip, taxon in enumerate(analysis.taxa):
        found[f"parent of {taxon.name}"] = above[:, tip]
        found[f"joint of {taxon.name}"] = arrays["range_joint"][:, tip]
        found[f"one {taxon.name}"] = 1.0 * (arrays["range_age"][:, tip] == arrays["age"][:, tip])
    return {name: values for name, values in found.items() if not name.startswith("log_") and np.ptp(values)}


@pytest.mark.parametrize(
    ("table", "tree", "count"),
    [
        pytest.param(records.RANGES, "survival, shares", 3000, id="ranges"),
        pytest.param(records.OCCURRENCES, "origin, skyline", 3000, id="occurrences"),
        *(
            pytest.param(table, tree, 50_000, marks=pytest.mark.slow, id=f"{name}, {tree}")
            for name, table in (("ranges", records.RANGES), ("occurrences", records.OCCURRENCES))
            for tree in records.TREES
        ),
    ],
)
def test_the_two_forms_agree(table, tree, count):
    assert_forms_agree(table, records.TREES[tree], count)


def assert_forms_agree(table, tree, count):
    summed, on_tree = (quantities(records.load(table, tree | form), count) for form in (TREELESS, {}))
    assert summed.keys() == on_tree.keys()
    expected = {name: (values.mean(), traces.standard_error(values)) for name, values in on_tree.items()}
    assert traces.misfits(summed, expected, LIMIT) == []


RICH = {"origin_age": 9, "speciation": 0.8, "extinction": 0.7, "extant_fraction": 1, "shifts": {"fossil_rate": [4]}}
RICH_TABLES = {
    "occurrences": "taxon,age,status,locality\nA,0,extant,\nA,0.5-3,fossil,\nA,0.5-4,fossil,Messel\nX,2-8,fossil,\n"
    'X,"normal(mean=5, sd=2)",fossil,\nX,2-8,fossil,Quercy\nY,2-8,fossil,Quercy\nY,1-7,fossil,\nZ,1-6,fossil,Messel\n'
    "Z,1-6,fossil,Messel\nZ,1-6,fossil,\n",
    "ranges": "taxon FAD_max FAD_min LAD_max LAD_min specimens\nA 0 0 0 0 NA\nX 8 2 8 1 3\nY 8 2 6 1 NA\nZ 6 1 6 1 2\n",
}


@pytest.mark.parametrize("count", [3000, pytest.param(60_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("reading", RICH_TABLES)
def test_the_fossils_of_a_species_shift_as_one(reading, count):
    """Fossils are frequent, and their bounds wide. The form with a tree has no such move."""
    assert_forms_agree(RICH_TABLES[reading], RICH | {"fossil_rate": [0.8, 2]}, count)


@pytest.mark.parametrize(
    ("clade", "obstacle"),
    [
        ({"monophyly": "none"}, ""),
        ({"monophyly": "strict"}, "constraints"),
        ({"monophyly": "none", "age": "uniform(5, 30)"}, "calibrations"),
    ],
)
def test_it_is_the_default_unless_something_needs_a_tree(clade, obstacle):
    def load(choice):
        tree = records.TREES["root"] | {"treeless": choice}
        return records.load(records.RANGES, tree, clades={"AB": {"taxa": ["A", "B"], **clade}})

    assert analyses.start_chain(load(None)).model.is_treeless == (not obstacle)
    if obstacle:
        with pytest.raises(InputError, match=f"treeless: the {obstacle}"):
            load(True)


@pytest.mark.parametrize("is_treeless", [True, False])
def test_heated_chains_are_promised_only_with_a_tree(is_treeless):
    analysis = records.load(records.RANGES, next(iter(records.TREES.values())) | {"treeless": is_treeless})
    assert ("heated" in check(analysis)) != is_treeless
