import statistics
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from store.made_up import analysis_of, comb, random_block

from fbdmpi.analysis.plain import Partition
from fbdmpi.summaries.clades import asdsf, clade_hashes, taxon_keys


def plain_clades(parent, kept):
    below = [set() for _ in parent]
    for taxon in kept:
        node = taxon
        while node >= 0:
            below[node].add(taxon)
            node = parent[node]
    return {frozenset(taxa) for taxa in below if 1 < len(taxa) < len(kept)}


def plain_asdsf(parents, kept):
    counts = [Counter(clade for parent in run for clade in plain_clades(parent, kept)) for run in parents]
    shares = [[count[clade] / len(parents[0]) for count in counts] for clade in set().union(*counts)]
    return statistics.mean([statistics.stdev(share) for share in shares if max(share) >= 0.1] or [0])


@pytest.mark.parametrize("kept", [range(7), (0, 2, 3, 6), (1, 4, 5), (1, 4), (3,), ()])
def test_asdsf_matches_sets_of_the_taxa_with_characters(kept):
    parents, cells = random_block(30, runs=3, taxa=7).parent, np.zeros((7, 1), np.uint32)
    cells[list(kept)] = 1
    partition = Partition("p", cells, np.array([2]), np.array([False]), "Mk", "all", 1, "")
    keys = taxon_keys(replace(analysis_of("ABCDEFG"), partitions=(partition,)))
    assert asdsf(np.stack([clade_hashes(run, keys) for run in parents])) == pytest.approx(plain_asdsf(parents, kept))


def test_without_data_every_taxon_counts_even_on_a_deep_comb():
    keys = taxon_keys(analysis_of(map(str, range(2000))))
    assert keys.all()
    np.testing.assert_array_equal(clade_hashes(comb(2000)[0][None], keys)[0], keys.cumsum()[1:-1])
