"""A head start for an adaptive multivariate move: a Newton step and the curvature, by finite differences.

Learning a covariance from samples takes thousands of likelihoods, and this takes about half the square of the
number of axes. It only runs early in warm-up, and samples correct whatever it gets wrong.
"""

from collections.abc import Callable
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from fbdmpi.engine.moves.multivariate import AdaptiveMultivariate

WANTED_DROP = 2.0  # in log density over one difference: far above rounding, and where the posterior's mass lies
LONGEST_STEP = 1.0  # on the log and logit scales
LEAST_CURVATURE = WANTED_DROP / 10  # bounds the variance of a flat direction
LEAST_DROP, IMPOSSIBLE_DROP = 0.01, 1e4  # stand for a flat axis and a step out of bounds, in choosing the next step
SLACK, MOST_TRIES = 3, 6  # a step suits if its drop is within this factor of the wanted one
CLIMBED_SHARES = (1, 0.5, 0.2)  # of Newton's step, which may overshoot
SCANNED_STEPS = ((0.0, -2.1, -1.4, -0.7, 0.7, 1.4, 2.1), (0.0, -1.5, 1.5, 3.0))


def fit(move: AdaptiveMultivariate, heed: Callable[[], None] = lambda: None) -> None:
    """`heed` may raise an exception, to abandon it."""
    heed()
    _scan(move)
    differences = [_difference(move, axis, scale) for axis, scale in enumerate(move.tuning["axis.size"])]
    scales, up, down = np.array(differences).T
    if not np.isfinite(up + down).all():
        return
    hessian = np.diag(up + down)
    steps = np.diag(scales)
    for i, j in combinations(range(len(scales)), 2):
        heed()
        hessian[i, j] = hessian[j, i] = move.probe(steps[i] + steps[j]) - up[i] - up[j]
    if not np.isfinite(hessian).all():
        return
    curvatures, directions = np.linalg.eigh(-hessian)
    # Far from the mode some curvatures have the wrong sign. Their size is still a fair guide.
    covariance = (directions / np.maximum(np.abs(curvatures), LEAST_CURVATURE)) @ directions.T
    _climb(move, scales * (covariance @ (up - down) / 2))
    move.start_from(scales, covariance * np.outer(scales, scales))


def _scan(move: AdaptiveMultivariate) -> None:
    """Jumps to the best point of a coarse grid on the first two axes, which are usually the length and the shape.

    A start can be off by more than the few short steps of Newton's method would make up.
    """
    grid = product(*SCANNED_STEPS[: move.size], *[[0.0]] * (move.size - len(SCANNED_STEPS)))
    steps = [np.array(step) for step in grid]
    move.jump(steps[np.argmax(np.nan_to_num([move.probe(step) for step in steps], nan=-np.inf))])


def _difference(move: AdaptiveMultivariate, axis: int, scale: float) -> tuple[float, float, float]:
    """A step along an axis that suits its curvature, and the gains in log density up and down."""
    unit = np.eye(move.size)[axis]
    for _ in range(MOST_TRIES):
        tried = min(scale, LONGEST_STEP)
        up, down = move.probe(tried * unit), move.probe(-tried * unit)
        drop = float(np.nan_to_num(abs(up + down) / 2, nan=IMPOSSIBLE_DROP, posinf=IMPOSSIBLE_DROP))
        if drop < SLACK * WANTED_DROP and (drop > WANTED_DROP / SLACK or tried == LONGEST_STEP):
            break
        scale = tried * np.sqrt(WANTED_DROP / max(drop, LEAST_DROP))
    return tried, up, down


def _climb(move: AdaptiveMultivariate, step: NDArray[np.float64]) -> None:
    step = step / max(1, np.abs(step).max() / LONGEST_STEP)
    for share in CLIMBED_SHARES:
        if move.probe(share * step) > 0:
            move.jump(share * step)
            return
