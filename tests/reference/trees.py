"""Questions about a time tree, answered by walking it."""


def children(tree):
    found = [[] for _ in tree.parent]
    for node, parent in enumerate(tree.parent):
        if parent >= 0:
            found[parent].append(node)
    return found


def root(tree):
    return list(tree.parent).index(-1)


def tip_count(tree):
    return (len(tree.parent) + 1) // 2


def postorder(tree):
    below, order = children(tree), [root(tree)]
    for node in order:
        order += below[node]
    return order[::-1]


def duration(tree, node):
    return tree.age[tree.parent[node]] - tree.age[node] if tree.parent[node] >= 0 else 0.0


def ancestors(tree):
    """The taxa that are sampled ancestors."""
    return {tip for tip in range(tip_count(tree)) if duration(tree, tip) == 0}


def taxa_below(tree):
    below = [{node} if node < tip_count(tree) else set() for node in range(len(tree.parent))]
    for node in postorder(tree)[:-1]:
        below[tree.parent[node]] |= below[node]
    return below


def common_ancestor(tree, taxa):
    below = taxa_below(tree)
    return next(node for node in postorder(tree) if below[node] >= set(taxa))


def reduced(tree, taxa):
    """The parent of each node of the tree reduced to some taxa; -1 for its root."""
    below, taxa = taxa_below(tree), set(taxa)
    kept = taxa | {node for node, pair in enumerate(children(tree)) if pair and all(below[c] & taxa for c in pair)}
    parents = {}
    for node in kept:
        parent = tree.parent[node]
        while parent >= 0 and parent not in kept:
            parent = tree.parent[parent]
        parents[node] = int(parent)
    return parents
