"""Branch lengths under each clock."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import ClockModel, TimeTree
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.schema.clock import ClockSection
from fbdmpi.simulation.draws import Draws
from fbdmpi.simulation.trees import durations, from_the_root

TO_VARIANCE: dict[str, Callable[[float], float]] = {
    "variance": float,
    "log_variance": np.expm1,
    "log_sd": lambda sd: np.expm1(sd**2),
}


def drawn_lengths(tree: TimeTree, name: str, clock: ClockSection, draws: Draws) -> NDArray[np.float64]:
    """Draws the clock's parameters too."""
    prefix, scales = f"{name}.clock_" if name else "clock_", clock.given(*TO_VARIANCE)
    if clock.model != "strict" and not scales:
        place = ("clocks", name) if name else ("clock",)
        raise Refusal((*place, "variance"), f"this key is required. {clock.help('variance')}")
    rate = draws.scalar(f"{prefix}rate", clock.rate)
    variances = [TO_VARIANCE[scale](draws.scalar(prefix + scale, getattr(clock, scale))) for scale in scales]
    return branch_lengths(tree, clock.model, rate, sum(variances), draws.rng)


def branch_lengths(
    tree: TimeTree, model: ClockModel, rate: float, variance: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """In substitutions a site, for the branch above each node. A strict clock ignores the variance."""
    expected = rate * durations(tree)
    match model:
        case "strict":
            return expected
        case "white_noise":
            return rng.gamma(expected / variance, variance)
        case "gamma":
            return expected * rng.gamma(1 / variance, variance, expected.size)
        case "lognormal":
            return expected * _lognormal_of_mean_one(np.full(expected.size, np.log1p(variance)), rng)
        case "autocorrelated":
            node_rates = _lognormal_of_mean_one(variance * expected, rng)
            for node in from_the_root(tree)[1:]:
                node_rates[node] *= node_rates[tree.parent[node]]
            return expected * (node_rates + node_rates[tree.parent]) / 2


def _lognormal_of_mean_one(log_variance: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.float64]:
    return rng.lognormal(-log_variance / 2, np.sqrt(log_variance))
