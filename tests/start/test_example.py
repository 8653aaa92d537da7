"""The shipped example loads and starts."""

from pathlib import Path

import numpy as np
from start.cases import assert_possible, clades_of

from fbdmpi.analysis.load import load_analysis
from fbdmpi.start.tree import starting_tree


def test_the_example_starts_with_its_unconstrained_clade_found():
    analysis = load_analysis(Path(__file__).parents[2] / "configs" / "example" / "analysis.yaml")
    assert [len(partition.states) for partition in analysis.partitions] == [900, 70]
    tree = starting_tree(analysis, np.random.default_rng(0))
    assert_possible(analysis, tree)
    extant = {index for index, taxon in enumerate(analysis.taxa) if taxon.is_extant}
    assert set(analysis.clades[1].taxa) in [clade & extant for clade in clades_of(tree)]
