"""Each mean must lie within 4.5 standard errors: a false alarm once in 100,000 comparisons."""

import math

import numpy as np
import pytest

from fbdmpi.errors import InputError
from fbdmpi.simulation import trees
from fbdmpi.simulation.trees import BirthDeath, History, durations, sampled_tree, simulate_history, simulate_tree

PROCESS = BirthDeath(speciation=1.0, extinction=0.6, fossil_rate=0.4, extant_fraction=0.7)
AGE = 2.0


def assert_mean(values, expected):
    assert abs(np.mean(values) - expected) < 4.5 * np.std(values) / math.sqrt(len(values))


def no_sample(process, age):
    """Stadler (2010), equation 1."""
    birth, death, fossil, fraction = vars(process).values()
    c1 = math.sqrt((birth - death - fossil) ** 2 + 4 * birth * fossil)
    c2 = -(birth - death - 2 * birth * fraction - fossil) / c1
    decay = math.exp(-c1 * age) * (1 - c2)
    return (birth + death + fossil + c1 * (decay - 1 - c2) / (decay + 1 + c2)) / (2 * birth)


def test_a_lineage_leaves_the_expected_samples():
    rng = np.random.default_rng(1)
    ages = [(history := simulate_history(PROCESS, AGE, rng)).age[history.is_sample] for _ in range(4000)]
    growth = math.exp(0.4 * AGE)
    assert_mean([(each == 0).sum() for each in ages], 0.7 * growth)
    assert_mean([(each > 0).sum() for each in ages], growth - 1)
    assert_mean([each.size == 0 for each in ages], no_sample(PROCESS, AGE))


def test_a_tree_is_conditioned_on_both_sides_of_the_root():
    rng = np.random.default_rng(2)
    found = [simulate_tree(PROCESS, AGE, rng) for _ in range(1500)]
    assert all(tree.age[tree.parent < 0].tolist() == [AGE] for tree in found)
    assert_mean(
        [(tree.age == 0).sum() for tree in found], 2 * 0.7 * math.exp(0.4 * AGE) / (1 - no_sample(PROCESS, AGE))
    )


def test_a_fossil_is_an_ancestor_if_its_lineage_is_sampled_again():
    rng = np.random.default_rng(3)
    excess = []
    for tree in (simulate_tree(PROCESS, AGE, rng) for _ in range(1500)):
        fossils = np.flatnonzero(tree.age[: (len(tree.age) + 1) // 2] > 0)
        excess.append(
            sum((durations(tree)[fossil] == 0) - 1 + no_sample(PROCESS, tree.age[fossil]) for fossil in fossils)
        )
    assert_mean(excess, 0)


def test_unsampled_lineages_are_pruned():
    # A split at 9 whose one side dies; then fossils at 8 and 5, and a split at 3 with one side sampled.
    history = History(
        parent=np.array([-1, 0, 0, 2, 2, 4, 4, 6, 6], np.int32),
        age=np.array([9.0, 7, 8, 8, 5, 5, 3, 0, 0]),
        is_sample=np.array([0, 0, 0, 1, 0, 1, 0, 1, 0], bool),
    )
    tree = sampled_tree(history)
    assert tree.age.tolist() == [0, 5, 8, 8, 5]
    assert tree.parent.tolist() == [4, 4, 3, -1, 3]


def test_a_tree_has_the_taxa_asked_for_and_is_binary():
    tree = simulate_tree(PROCESS, 6.0, np.random.default_rng(4), range(40, 41))
    assert np.bincount(tree.parent[tree.parent >= 0]).tolist() == [0] * 40 + [2] * 39
    assert (durations(tree) >= 0).all()


def test_hopeless_rates_are_refused(monkeypatch):
    monkeypatch.setattr(trees, "MOST_EVENTS", 1000)
    monkeypatch.setattr(trees, "MOST_ATTEMPTS", 20)
    with pytest.raises(InputError, match="over 1,000 events"):
        simulate_tree(BirthDeath(1, 0, 0, 1), 100.0, np.random.default_rng(5))
    with pytest.raises(InputError, match="None of 20"):
        simulate_tree(BirthDeath(1, 0, 0, 0), 1.0, np.random.default_rng(5))
