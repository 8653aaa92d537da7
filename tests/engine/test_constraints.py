"""What every sample must satisfy, and the columns that describe its tree."""

import pytest
from engine.analyses import TREE_PRIORS, load, samples, some_taxa, start_chain
from reference import trees

EXTANT, FOSSILS = [f"E{i}" for i in range(7)], [f"F{i}" for i in range(6)]
PRIORS = ["constant", "origin", "uniform"]


def sampled(tree_prior, clades, tree=(), **files):
    """Each tree with its values, and a function that gives the taxa below the common ancestor of some."""
    document = {"taxa": some_taxa(7, 6), "clades": clades, "tree": TREE_PRIORS[tree_prior] | dict(tree)}
    analysis = load(document, **files)
    names = [taxon.name for taxon in analysis.taxa]
    return [Named(sample.tree, values, names) for sample, values in samples(start_chain(analysis), 200)]


class Named:
    def __init__(self, tree, values, names):
        self.tree, self.values, self.names = tree, values, names

    def crown(self, *taxa):
        return trees.common_ancestor(self.tree, [self.names.index(name) for name in taxa])

    def clade(self, *taxa):
        return frozenset(self.names[taxon] for taxon in trees.taxa_below(self.tree)[self.crown(*taxa)])


@pytest.mark.parametrize("tree_prior", PRIORS)
def test_monophyly_holds_and_leaves_the_rest_free(tree_prior):
    clades = {
        "Strict": {"taxa": ["E0", "E1", "F0"], "monophyly": "strict"},
        "Extant": {"taxa": ["E2", "E3"], "monophyly": "extant"},
        "Partial": {"taxa": ["E4", "F2"], "outside": ["E5", "F3"]},
    }
    found = sampled(tree_prior, clades)
    assert {each.clade("E0", "E1", "F0") for each in found} == {frozenset(["E0", "E1", "F0"])}
    ever_in_extant = set().union(*(each.clade("E2", "E3") for each in found))
    assert ever_in_extant & set(EXTANT) == {"E2", "E3"}
    assert ever_in_extant & set(FOSSILS)
    ever_in_partial = set().union(*(each.clade("E4", "F2") for each in found))
    assert not ever_in_partial & {"E5", "F3"}
    assert "E6" in ever_in_partial


@pytest.mark.parametrize("tree_prior", PRIORS)
def test_partial_topology_holds_and_leaves_the_rest_free(tree_prior):
    backbone = {"E0", "E1", "E2", "E3", "E4", "F2"}
    found = sampled(tree_prior, {}, {"topology": "backbone.tre"}, **{"backbone.tre": "((E0,E1,E2),((E3,F2),E4));"})
    for group in ["E0", "E1", "E2"], ["E3", "F2"], ["E3", "F2", "E4"]:
        assert {each.clade(*group) & backbone for each in found} == {frozenset(group)}
    assert {"E2" in each.clade("E0", "E1") for each in found} == {False, True}
    assert {"E5" in each.clade("E0", "E1", "E2") for each in found} == {False, True}


@pytest.mark.parametrize("tree_prior", ["constant", "uniform"])
def test_fixed_ages_stay_while_the_tree_moves(tree_prior):
    clades = {
        "Crown": {"taxa": ["E0", "E1", "E2"], "monophyly": "extant", "age": 25},
        "Stem": {"taxa": ["E3", "E4"], "monophyly": "strict", "stem_age": 17},
    }
    found = sampled(tree_prior, clades, {"root_age": 60})
    for each in found:
        age, parent = each.tree.age, each.tree.parent
        assert age[each.crown("E0", "E1", "E2")] == 25
        assert age[parent[each.crown("E3", "E4")]] == 17
        assert age.max() == 60
        assert age[each.crown("F0")] == 13
        assert 16 <= age[each.crown("F2")] <= 25
    assert {"E2" in each.clade("E0", "E1") for each in found} == {False, True}
    assert {len(each.clade("E5", "E6")) == 13 for each in found} == {False, True}


@pytest.mark.parametrize("tree_prior", ["origin", "horizons"])
def test_logged_ages_are_those_of_the_common_ancestors(tree_prior):
    groups = [["E0", "E1"], ["F0", "F1"], ["F0", "E2"], ["E3", "F4"], ["F5"], FOSSILS, ["E0", "F1", "F3", "E6"]]
    clades = {f"C{i}": {"taxa": taxa, "monophyly": "none"} for i, taxa in enumerate(groups)}
    found = sampled(tree_prior, clades)
    columns = {f"age(C{i})": taxa for i, taxa in enumerate(groups)}
    columns |= {"root_age": EXTANT + FOSSILS, "extant_root_age": EXTANT}
    for each in found:
        for column, taxa in columns.items():
            assert each.values[column] == each.tree.age[each.crown(*taxa)]
        assert each.values["sampled_ancestors"] == len(trees.ancestors(each.tree))
        assert each.values["tree_length"] == pytest.approx(sum(trees.duration(each.tree, node) for node in range(25)))
    assert any(each.values["sampled_ancestors"] for each in found)


def test_the_root_is_a_split_unless_there_is_an_origin():
    def root_is_ancestor(tree):
        taxa = {"E0": {"age": 0}, "E1": {"age": 0}, "F0": {"min_age": 44, "max_age": 60}}
        found = samples(start_chain(load({"taxa": taxa, "tree": tree})), 200)
        return {bool(sample.tree.age[2] == sample.tree.age.max()) for sample, _ in found}

    assert root_is_ancestor(TREE_PRIORS["constant"]) == {False}
    assert root_is_ancestor(TREE_PRIORS["origin"]) == {False, True}
