"""Medians and 95% HPD intervals of thousands of quantities at once."""

import numpy as np
from numpy.typing import NDArray

MASS = 0.95


def intervals(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """[median | low | high, quantity] from [quantity, sample], where NaN is no sample. It sorts `samples` in place.

    The interval is the one that arviz-stats gives, which takes neither gaps nor this many rows quickly.
    """
    samples.sort(axis=1)
    found = np.empty((3, len(samples)))
    for quantity, (row, count) in enumerate(zip(samples, (~np.isnan(samples)).sum(axis=1).tolist(), strict=True)):
        span = int(MASS * count)
        start = np.argmin(row[span:count] - row[: count - span])
        found[:, quantity] = (row[(count - 1) // 2] + row[count // 2]) / 2, row[start], row[start + span]
    return found
