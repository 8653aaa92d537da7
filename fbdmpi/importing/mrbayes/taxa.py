"""The taxa of a MrBayes session: their ages, their constraints and a fixed topology."""

from collections import Counter

import numpy as np

from fbdmpi.files.nexus import Command
from fbdmpi.files.sites import Mask
from fbdmpi.files.text import some, suggestion
from fbdmpi.files.trees import named_trees, newick_text, parse_tree
from fbdmpi.importing.draft import ColumnNames, Draft, Row
from fbdmpi.importing.mrbayes.lists import key_of, members
from fbdmpi.importing.mrbayes.priors import age_prior
from fbdmpi.importing.mrbayes.session import Constraint, Session
from fbdmpi.importing.mrbayes.settings import shared
from fbdmpi.importing.mrbayes.words import Option

_TOPOLOGY_PRIORS = ("uniform", "constraints", "fixed", "speciestree")


def put_dropped(session: Session, draft: Draft) -> None:
    if session.deleted.any():
        draft.put(("drop_taxa",), _names(session.deleted, session), session.places["delete"])


def put_tip_ages(session: Session, has_data: bool, draft: Draft) -> None:
    """Without data, the table is all that names the taxa."""
    for taxon, name in enumerate(session.matrix.taxa):
        option = None if session.deleted[taxon] else session.tip_ages.get(taxon)
        age = age_prior(option) if option else "0"
        if option and age not in ("0", "uniform(0, 0)"):
            _require_calibrated(option, session)
            draft.put(("taxa", name), Row(age=age, status="fossil"), option.place)
        elif not has_data:
            draft.put(("taxa", name), "0")
    if has_data and "taxa" in draft.content:
        draft.put(("unlisted_taxa",), "extant", comment="as in MrBayes, a taxon that is not calibrated is alive")


def _require_calibrated(option: Option, session: Session) -> None:
    if shared("nodeagepr", session.settings).word(("unconstrained", "calibrated")) != "calibrated":
        raise option.error(
            "without `prset nodeagepr=calibrated;` MrBayes ignores every calibration and takes fossils to be alive. "
            "Add that command, after any `set partition`, or remove the calibrations."
        )


def put_clades(session: Session, draft: Draft) -> Option | None:
    """Returns the calibration of an enforced constraint that holds every taxon: it takes the place of treeagepr."""
    option = shared("topologypr", session.settings)
    way, text = option.call(_TOPOLOGY_PRIORS)
    if way == "speciestree":
        raise option.unsupported("a species tree", "Use uniform, constraints() or fixed().")
    numbers = {key: index for index, key in enumerate(session.constraints)}
    is_enforced = np.zeros(len(numbers), dtype=bool)
    if way == "constraints":
        is_enforced = members(text, "constraint", len(numbers), numbers, option.place)
    names, root, idle = ColumnNames("root"), None, []
    for (key, constraint), enforced in zip(session.constraints.items(), is_enforced, strict=True):
        age = session.node_ages.get(key)
        is_root = not (~constraint.inside & ~session.deleted).any()
        is_node = np.count_nonzero(constraint.inside & ~session.deleted) > 1
        if age and not (enforced and is_node):
            reason = "topologypr does not enforce it" if is_node else "it holds fewer than two taxa"
            draft.notes.append(f"{age.place}: as in MrBayes, the calibration of {age.key} is not used: {reason}.")
            age = None
        if age:
            _require_calibrated(age, session)
        if age and is_root:
            if root:
                raise age.error(f"this is the root, which {root.key} also calibrates. Keep one calibration.")
            root, age = age, None
        if enforced and constraint.kind == "negative" and (is_root or not is_node):
            raise option.error(f"no tree obeys the negative constraint {constraint.name}: it has one taxon, or all.")
        if not enforced and not is_root:
            idle.append(constraint.name)
        if is_node and (enforced or constraint.kind == "hard") and not (is_root and key == "root"):
            _put_clade(names.make(constraint.name), constraint, bool(enforced), age, session, draft)
    if idle:
        draft.notes.append(
            f"topologypr does not enforce these constraints, so they restrict nothing: {some(idle, 20)}."
        )
    return root


def _put_clade(
    name: str, constraint: Constraint, is_enforced: bool, age: Option | None, session: Session, draft: Draft
) -> None:
    keys, kept = ("clades", name), ~session.deleted
    inside, others = constraint.inside & kept, ~constraint.inside & kept
    if 0 < others.sum() < inside.sum():
        draft.put((*keys, "all_but"), _names(others, session), constraint.place)
    else:
        draft.put((*keys, "taxa"), _names(inside, session), constraint.place)
    if not is_enforced:
        draft.put((*keys, "monophyly"), "none", comment="defined, but not enforced by topologypr")
    elif constraint.kind == "partial":
        draft.put((*keys, "outside"), _names(constraint.outside & kept, session))
    else:
        draft.put((*keys, "monophyly"), "strict" if constraint.kind == "hard" else "never")
    if age:
        draft.put((*keys, "age"), age_prior(age), age.place, age.origin)


def put_fixed_topology(session: Session, tree_commands: list[Command], draft: Draft) -> None:
    option = shared("topologypr", session.settings)
    way, name = option.call(_TOPOLOGY_PRIORS)
    if way != "fixed":
        return
    trees = {key_of(tree.name): tree for tree in named_trees(tree_commands)}
    if key_of(name) not in trees:
        raise option.error(f"no TREES block above has a tree {name}.{suggestion(name, trees)}")
    given = trees[key_of(name)]
    tree = parse_tree(given.newick, given.place, given.translation)
    if max(Counter(tree.parent).values()) > 2:
        raise option.error(f"a clock tree is rooted and has no polytomy, but {name} has a node with three children.")
    labels = [""] * len(tree.parent)
    for tip in tree.tips():
        taxon = session.taxa.get(key_of(tree.label[tip]))
        if taxon is None:
            taxon = int(np.argmax(members(tree.label[tip], "taxon", len(session.deleted), {}, given.place)))
        labels[tip] = session.matrix.taxa[taxon]
    if lacking := sorted(set(_names(~session.deleted, session)) - set(labels)):
        raise option.error(f"the tree lacks {some(lacking)}. Add them to it, or delete them.")
    draft.put(("tree", "topology"), newick_text(tree.parent, labels), given.place, option.origin)


def _names(taxa: Mask, session: Session) -> list[str]:
    return [session.matrix.taxa[taxon] for taxon in np.flatnonzero(taxa)]
