import math

import numpy as np
import pytest

from fbdmpi.errors import InputError
from fbdmpi.fossil_fit import FossilizationRate, Node, consensus, rank, read_dating, read_nodes

EXAMPLE = FossilizationRate([(10, 30), (20, 60), (50, 60)])
FLAT = FossilizationRate([(0, 100)])
NODES = [Node("x", 10), Node("y", 20)]
AB, ABC = Node("ab", 5, ("A", "B")), Node("abc", 5, ("A", "C_c"))
TREES = {
    "newick": "((A:10,B:10)ab:20,'C c':30);",
    "mcmctree": "#NEXUS\nBEGIN TREES;\n\n\tUTREE 1 = ((A: 10.0, B: 10.0) [&95%HPD={8.1, 12}]: 20.0, C_c: 30.0) "
    "[&95%HPD={25, 35}];\n\nEND;\n",
    "beast": "#NEXUS\nBegin trees;\n\tTranslate\n\t\t1 A,\n\t\t2 B,\n\t\t3 C_c\n;\ntree TREE1 = [&R] "
    "((1[&height=0.0,rate_range={1E-3,2E-3}]:10.0,2[&height=0.0]:10.0)[&posterior=1.0]:20.0,3:30.0)[&a=1]:0.0;\nEnd;",
    "mrbayes": "#NEXUS\n[ID: 1]\nbegin trees;\n\ttranslate\n\t\t1\tA,\n\t\t2\tB,\n\t\t3\tC_c\n\t\t;\n"
    '   tree con_50_majrule = [&R] (3[&prob=1.0e+00,prob(percent)="100"]:3.0e+01[&length_mean=3.0e+01],'
    "(1[&prob=1.0e+00]:1.0e+01[&length_mean=1],2:1.0e+01)[&prob=1.0e+00]:2.0e+01[&x={1,2}])[&prob=1][&age_mean=30];\nend;",
}


def dating(tmp_path, text, **options):
    path = tmp_path / f"{len(list(tmp_path.iterdir()))}.tre"
    path.write_text(text)
    return read_dating(path, **options)


@pytest.mark.parametrize(
    ("formula", "total"), [("log", -1.607834), ("product", 0.277112 * 0.722888), ("minimum", 0.277112)]
)
def test_the_worked_example(formula, total):
    (score,) = rank(EXAMPLE, [Node("x", 15)], {"one": [55]}, formula).scores
    assert score.probabilities[0] == pytest.approx(0.277112, abs=5e-7)
    assert score.total == pytest.approx(total, abs=5e-7)


@pytest.mark.parametrize("formula", ["log", "product", "minimum"])
def test_every_formula_peaks_at_one_half_and_is_symmetric(formula):
    ages = {str(f): [1 - 100 * math.log(f)] for f in (0.4, 0.45, 0.5, 0.6)}
    scores = rank(FLAT, [Node("x", 1)], ages, formula).scores
    assert [score.name for score in scores[:2]] == ["0.5", "0.45"]
    assert scores[2].total == pytest.approx(scores[3].total)


def test_a_node_outside_the_record_is_dropped_everywhere():
    ranking = rank(FLAT, NODES, {"one": [30, 50], "two": [70, 101]})
    assert list(ranking.dropped) == ["y"]
    assert [score.name for score in ranking.scores] == ["two", "one"]
    assert all(score.total == score.parts[0] and np.isnan(score.parts[1]) for score in ranking.scores)


def test_a_node_no_older_than_its_fossil_rejects_few_datings_and_is_dropped_for_many():
    ages = {"young": [10, 60], "one": [30, 50], "two": [40, 60]}
    ranking = rank(FLAT, NODES, ages)
    assert [(score.name, score.too_young) for score in ranking.scores] == [("two", ()), ("one", ()), ("young", ("x",))]
    assert ranking.mean_ages().tolist() == [35, 55] and ranking.mean_ages(1).tolist() == [40, 60]
    assert list(rank(FLAT, NODES, ages, too_young="drop").dropped) == ["x"]
    ages["one"][0] = 9
    assert list(rank(FLAT, NODES, ages).dropped) == ["x"]
    assert len(rank(FLAT, NODES, ages, too_young="reject").accepted) == 1
    assert not rank(FLAT, NODES, {"alone": [9, 50]}).accepted


def test_another_unit_or_no_node_to_score_is_refused():
    with pytest.raises(InputError, match="paml: .*--scale"):
        rank(FLAT, NODES, {"ours": [30, 50], "paml": [0.3, 0.5]})
    with pytest.raises(InputError, match="No node can be scored"):
        rank(FLAT, NODES, {"one": [300, 500]})


@pytest.mark.parametrize("program", TREES)
def test_trees_of_other_programs(tmp_path, program):
    nodes = [AB, ABC, Node("B", 5, on_stem=True), Node("root", 5)]
    assert dating(tmp_path, TREES[program], scale=2, offset=1).ages(nodes).tolist() == [21, 61, 21, 61]


@pytest.mark.parametrize(
    ("text", "node", "message"),
    [
        ("((A,B),C);", AB, "no length"),
        ("(A:1,B:1);" * 3, AB, "the file has 3"),
        (TREES["newick"], Node("x", 1, ("A", "C_cc")), "lacks C_cc.*did you mean C_c"),
        (TREES["newick"], Node("abb", 1), "no single node is named abb.*Did you mean ab"),
        (TREES["newick"], Node("A", 1), "single tip"),
        (TREES["newick"], Node("root", 1, on_stem=True), "no stem"),
    ],
)
def test_bad_trees_and_nodes_are_named(tmp_path, text, node, message):
    with pytest.raises(InputError, match=message):
        dating(tmp_path, text).ages([node])


def test_the_origin_of_a_living_group_lies_past_the_fossils_on_its_stem(tmp_path):
    tree = dating(tmp_path, "(((((A:10,B:10):5,F:3):5,G:0):10,(C:4,H:1):26):10,I:5);")
    groups = ("A", "B"), ("A",), ("C",), ("F",), ("A", "C")
    assert tree.ages([Node("", 1, taxa, on_stem=True) for taxa in groups]).tolist() == [30, 10, 30, 15, 40]


def test_the_table_of_nodes(tmp_path):
    path = tmp_path / "nodes.csv"
    path.write_text('Node,Fossil age,Taxa,Placement\nab,5,A B,\nabc,5,"A, C c",Crown\nB,7.5,,STEM\n')
    assert read_nodes(path) == (AB, ABC, Node("B", 7.5, (), True))
    path.write_text("node,fossil_age\nab,5\nab,6\n")
    with pytest.raises(InputError, match="line 3: ab has two rows"):
        read_nodes(path)


def test_the_consensus_averages_common_ancestors_on_the_shared_taxa(tmp_path):
    first = dating(tmp_path, "(((A:10,B:10):10,(F:2,C:15):5):10,D:30);")
    second = dating(tmp_path, "((A:16,C:16,B:16):24,D:40);")
    tree = dating(tmp_path, consensus([first, second]).newick())
    assert set(tree.names.tips) == set("ABCD")
    assert tree.ages([Node("", 0, ("A", other)) for other in "BCD"]).tolist() == [13, 18, 35]


def test_a_deep_tree_needs_no_recursion(tmp_path):
    text = "(" * 1500 + "t0:1" + "".join(f",t{i}:{i}):1" for i in range(1, 1501)) + ";"
    tree = dating(tmp_path, consensus([dating(tmp_path, text)]).newick())
    assert tree.ages([Node("", 0, ("t0", "t700"))]).tolist() == [700]
