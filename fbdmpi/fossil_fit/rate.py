"""The fossilization rate through time."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fbdmpi.errors import InputError


class FossilizationRate:
    """One over the mean length of the ghost lineages that cover an age: a step function, NaN where none does.

    Long lineages cover an age more often than short ones, so this is half of a constant true rate, unless `doubled`.
    """

    def __init__(self, lineages: ArrayLike, doubled: bool = False) -> None:
        """Each lineage is a younger and an older age."""
        ends = np.asarray(lineages, float).reshape(-1, 2)
        lengths = ends[:, 1] - ends[:, 0]
        if not (np.isfinite(lengths).all() and (lengths >= 0).all() and lengths.any()):
            raise InputError("Give ghost lineages as pairs of a younger and an older age.")
        self.doubled = doubled
        self.breaks: NDArray[np.float64] = np.unique(ends)  # youngest first; one more than the steps
        starts, stops = np.searchsorted(self.breaks, ends.T)

        def covering(weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
            size = len(self.breaks)
            return np.cumsum(np.bincount(starts, weights, size) - np.bincount(stops, weights, size))[:-1]

        self.counts: NDArray[np.int64] = covering(None).astype(np.int64)
        self.values: NDArray[np.float64] = np.divide(
            (1 + doubled) * self.counts, covering(lengths), out=np.full(len(self.counts), np.nan), where=self.counts > 0
        )
        widths = np.diff(self.breaks)
        self._area = np.cumsum([0, *np.nan_to_num(self.values) * widths])
        self._uncovered = np.cumsum([0, *(self.counts == 0) * widths])

    @property
    def mean(self) -> float:
        """Over the time that is covered."""
        return float(self._area[-1] / (self.breaks[-1] - self.breaks[0] - self._uncovered[-1]))

    def integral(self, younger: ArrayLike, older: ArrayLike) -> NDArray[np.float64]:
        """NaN unless ghost lineages cover the whole span."""
        area, uncovered = (
            np.interp(np.asarray(older, float), self.breaks, total, np.nan, np.nan)
            - np.interp(np.asarray(younger, float), self.breaks, total, np.nan, np.nan)
            for total in (self._area, self._uncovered)
        )
        return np.where(uncovered == 0, area, np.nan)
