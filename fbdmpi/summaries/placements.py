"""Where in the tree each fossil most often lies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import Analysis
from fbdmpi.summaries.clade_counts import sized_keys, sizes
from fbdmpi.summaries.forest import Forest, nearest_above
from fbdmpi.summaries.trees import Trees


def likeliest_placements(analysis: Analysis, trees: Trees) -> list[tuple[str, float]]:
    """For each fossil, in words and with its probability: the branch of the extant tree that it lies on or leaves.

    Without a tree of extant taxa, its sister group or descendants.
    """
    fossils = [index for index, taxon in enumerate(analysis.taxa) if not taxon.is_extant]
    extant = [index for index, taxon in enumerate(analysis.taxa) if taxon.is_extant]
    on_stems = len(extant) > 1
    anchors = extant if on_stems else list(range(len(analysis.taxa)))
    keys = sized_keys(len(anchors))
    places = np.empty((len(fossils), len(trees)), np.uint64)
    for rows, forest in trees.chunks() if fossils else ():
        hashes = trees.sums(forest, anchors, keys)
        above = nearest_above(forest.parent, hashes.ravel() != 0).reshape(hashes.shape)[:, fossils]
        places[:, rows] = (hashes.ravel()[above] - hashes[:, fossils]).T
    modes = [_mode(row) for row in places]
    names = _named_clades(analysis, anchors, keys)
    examples: dict[int, dict[int, None]] = {}
    for row, (place, _) in zip(places, modes, strict=True):
        if place not in names:
            names[place] = ""
            examples.setdefault(int(np.argmax(row == place)), {})[place] = None
    for tree, wanted in examples.items():
        names |= _described(trees[tree : tree + 1], anchors, keys, list(wanted))
    relation = "stem of" if on_stems else "sister or ancestor of"
    return [(f"{relation} {names[place]}", share) for place, share in modes]


def _mode(values: NDArray[np.uint64]) -> tuple[int, float]:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()]), float(counts.max() / len(values))


def _named_clades(analysis: Analysis, anchors: list[int], keys: NDArray[np.uint64]) -> dict[int, str]:
    by_taxon = np.zeros(len(analysis.taxa), np.uint64)
    by_taxon[anchors] = keys
    largest_first = sorted(analysis.clades, key=lambda clade: -len(clade.taxa))
    names = {int(keys.sum()): "all extant taxa"}
    names |= {int(by_taxon[list(clade.taxa)].sum()): clade.name for clade in largest_first}
    return names | {int(by_taxon[taxon]): analysis.taxa[taxon].name for taxon in anchors}


def _described(tree: Trees, anchors: Sequence[int], keys: NDArray[np.uint64], wanted: list[int]) -> dict[int, str]:
    """Each of these clades of one tree, by a taxon from either side of its crown node."""
    tips, hashes = len(tree.names), tree.sums(Forest(tree.parent), anchors, keys)[0]
    size = sizes(hashes, len(anchors))
    children = np.lexsort((size, tree.parent[0]))[1:].reshape(-1, 2)  # the smaller first

    def some_taxon(node: int) -> str:
        while node >= tips:
            smaller, larger = children[node - tips]
            node = smaller if size[smaller] else larger
        return tree.names[node]

    found = {}
    for place in wanted:
        nodes = np.flatnonzero(hashes == place)
        crown = nodes[tree.age[0, nodes].argmin()]
        found[place] = f"{' + '.join(sorted(map(some_taxon, children[crown - tips])))} ({size[crown]} taxa)"
    return found
