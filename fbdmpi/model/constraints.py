"""Where the taxa of an analysis may lie, as parts of the engine."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from fbdmpi.analysis.plain import Analysis
from fbdmpi.engine.clades import Clades
from fbdmpi.engine.tree import TimeTree


class Constraints:
    """Constraints on the same taxa share one tracker. A calibration follows its node through one too."""

    def __init__(self, analysis: Analysis, tree: TimeTree) -> None:
        groups_by_taxa = defaultdict(list)
        self._taxa_by_group = {}
        for constraint in analysis.constraints:
            concerned = np.union1d(constraint.inside, constraint.outside).astype(np.int32).tobytes()
            groups_by_taxa[concerned].append(constraint.inside)
            self._taxa_by_group[_key(constraint.inside)] = concerned
        for clade in analysis.clades:
            if (clade.age or clade.stem_age) and len(clade.taxa) > 1:
                groups_by_taxa[self._taxa_by_group.setdefault(_key(clade.taxa), _key(clade.taxa))].append(clade.taxa)
        self.trackers = {
            taxa: Clades(tree, np.frombuffer(taxa, np.int32), groups) for taxa, groups in groups_by_taxa.items()
        }

    def crown(self, taxa: Sequence[int]) -> tuple[Clades | None, int]:
        """For a calibrated clade: the tracker of its crown node and its place there; or None and the only taxon."""
        if len(taxa) == 1:
            return None, taxa[0]
        tracker = self.trackers[self._taxa_by_group[_key(taxa)]]
        return tracker, tracker.index(taxa)


def _key(taxa: "Sequence[int] | np.typing.NDArray[np.int32]") -> bytes:
    return np.sort(np.asarray(taxa, np.int32)).tobytes()
