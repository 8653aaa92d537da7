"""Where the taxa of an analysis may lie, as parts of the engine."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import Analysis
from fbdmpi.engine.clades import Clades, Crown
from fbdmpi.engine.placements import Part, Placements
from fbdmpi.engine.reduction import Reduction
from fbdmpi.engine.tree import TimeTree
from fbdmpi.model import patterns

Taxa = Sequence[int] | NDArray[np.int32]


class Constraints:
    """Constraints on the same taxa share one tracker. Calibrations and placements follow their nodes through one too.

    Trackers see only the core. A loose taxon that must stay out of a clade has that as a rule of its placement.
    """

    def __init__(self, analysis: Analysis, tree: TimeTree) -> None:
        self.is_core = _is_core(analysis)
        self.core = Reduction(tree, np.flatnonzero(self.is_core))
        self._taxa_by_group: dict[bytes, bytes] = {}
        groups_by_taxa: dict[bytes, list[Taxa]] = defaultdict(list)
        negative = []
        for constraint in analysis.constraints:
            concerned = np.union1d(constraint.inside, constraint.outside[self.is_core[constraint.outside]])
            if constraint.is_negative:
                negative.append(Clades(self.core, concerned, [constraint.inside], is_negative=True))
            else:
                groups_by_taxa[_key(concerned)].append(constraint.inside)
                self._taxa_by_group[_key(constraint.inside)] = _key(concerned)
        inner_nodes = {_key(group) for group in groups_by_taxa.get(_key(np.flatnonzero(self.is_core)), ())}
        inner_nodes.add(_key(np.flatnonzero(self.is_core)))
        self.fixes_core = len(inner_nodes) == np.count_nonzero(self.is_core) - 1
        for group in _followed(analysis):
            if len(group) > 1:
                groups_by_taxa[self._taxa_by_group.setdefault(_key(group), _key(group))].append(group)
        self._trackers = {
            taxa: Clades(self.core, np.frombuffer(taxa, np.int32), groups) for taxa, groups in groups_by_taxa.items()
        }
        self.trackers = [*self._trackers.values(), *negative]
        self.stems = [Crown(*self.crown(clade.taxa)) for clade in analysis.clades if clade.stem_age]
        self.placements = Placements(tree, self.core, analysis.backbone, *self._rules(analysis))

    def crown(self, taxa: Taxa) -> tuple[Clades | None, int]:
        """For a calibrated clade: the tracker of its crown node and its place there; or None and the only taxon."""
        if len(taxa) == 1:
            return None, int(taxa[0])
        tracker = self._trackers[self._taxa_by_group[_key(taxa)]]
        return tracker, tracker.index(taxa)

    def _rules(self, analysis: Analysis) -> tuple[NDArray[np.intp], list[list[tuple[Crown, Part]]]]:
        """Each taxon's rule, or -1, and the rules. Taxa under the same conditions share one."""
        conditions = [(each.taxa, each.clade, Part[each.part.upper()]) for each in analysis.placements]
        conditions += [(c.outside[~self.is_core[c.outside]], c.inside, Part.OUTSIDE) for c in analysis.constraints]
        rule_of = np.full(len(analysis.taxa), -1)
        rules: list[list[tuple[Crown, Part]]] = []
        for taxa, clade, part in conditions:
            earlier, which = np.unique(rule_of[taxa], return_inverse=True)
            rule_of[taxa] = len(rules) + which
            rules += [[*(rules[rule] if rule >= 0 else ()), (Crown(*self.crown(clade)), part)] for rule in earlier]
        used = np.unique(rule_of[rule_of >= 0])
        return np.where(rule_of >= 0, np.searchsorted(used, rule_of), -1), [rules[rule] for rule in used]


def _followed(analysis: Analysis) -> list[Taxa]:
    """The groups whose common ancestors the prior refers to."""
    calibrated = [clade.taxa for clade in analysis.clades if clade.age or clade.stem_age or clade.wait]
    return [*calibrated, *(placement.clade for placement in analysis.placements)]


def _is_core(analysis: Analysis) -> NDArray[np.bool_]:
    is_core = np.array([taxon.is_extant for taxon in analysis.taxa])
    # A split between living species may set the cutoff of diversified sampling, so it cannot be summed out.
    if not (analysis.fbd and analysis.fbd.diversified):
        for placement in analysis.placements:
            is_core[placement.taxa] = False
    groups = [patterns.taxa_with_characters(analysis), analysis.backbone, *_followed(analysis)]
    groups += [constraint.inside for constraint in analysis.constraints]
    groups += [constraint.outside for constraint in analysis.constraints if constraint.is_negative]
    for group in groups:
        is_core[np.asarray(group, np.intp)] = True
    is_core[np.flatnonzero(~is_core)[: max(2 - np.count_nonzero(is_core), 0)]] = True  # a tree needs a split
    return is_core


def _key(taxa: Taxa | NDArray[np.intp]) -> bytes:
    return np.sort(np.asarray(taxa, np.int32)).tobytes()
