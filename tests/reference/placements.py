"""Whether a tree meets an analysis's placements and localities, by their definitions."""

from reference.trees import taxa_below


def broken(analysis, tree):
    """The labels of the placements and localities that the tree does not meet."""
    below, backbone = taxa_below(tree), set(analysis.backbone)

    def ancestor(node, taxa):
        while not taxa <= below[node]:
            node = tree.parent[node]
        return node

    def lies_in(taxon, crown, part):
        in_crown = taxon in below[crown]
        in_total = below[ancestor(crown, {taxon})] & backbone <= below[crown]
        return {"crown": in_crown, "total": in_total, "stem": in_total and not in_crown}[part]

    found = [each.name for each in analysis.localities if len({tree.age[taxon] for taxon in each.taxa}) > 1]
    for each in analysis.placements:
        crown = ancestor(each.clade[0], set(each.clade.tolist()))
        if not all(lies_in(taxon, crown, each.part) for taxon in each.taxa.tolist()):
            found.append(each.label)
    return found


def holds(analysis, tree):
    return not broken(analysis, tree)
