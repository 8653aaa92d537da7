"""The clocks of an analysis, as parts of the engine."""

from fbdmpi.analysis import plain
from fbdmpi.engine.clocks.autocorrelated import Autocorrelated
from fbdmpi.engine.clocks.clock import Clock
from fbdmpi.engine.clocks.gamma import Gamma, WhiteNoise
from fbdmpi.engine.clocks.lognormal import Lognormal, LognormalByLogSd, LognormalByLogVariance
from fbdmpi.engine.random import Random
from fbdmpi.engine.reduction import Reduction
from fbdmpi.model.parameters import Parameters

# By model and the scale of its variance: the class, and a typical variance.
MODELS: dict[tuple[str, str], tuple[type[Clock], float]] = {
    ("strict", "variance"): (Clock, 0.0),
    ("white_noise", "variance"): (WhiteNoise, 0.01),
    ("gamma", "variance"): (Gamma, 0.3),
    ("lognormal", "variance"): (Lognormal, 0.3),
    ("lognormal", "log_variance"): (LognormalByLogVariance, 0.3),
    ("lognormal", "log_sd"): (LognormalByLogSd, 0.5),
    ("autocorrelated", "variance"): (Autocorrelated, 1.0),
}
TYPICAL_DEPTH = 0.2  # substitutions a site from the root to the present


def column_prefix(name: str) -> str:
    return f"{name}." if name else ""


def clock(plan: plain.Clock, characters: Reduction, random: Random, parameters: Parameters) -> Clock:
    model, typical_variance = MODELS[plan.model, plan.variance_scale]
    prefix = column_prefix(plan.name)
    rate = parameters.scalar(f"{prefix}clock_rate", plan.rate, TYPICAL_DEPTH / max(characters.age))
    variance = parameters.fixed(0.0)
    if plan.variance:
        variance = parameters.scalar(f"{prefix}clock_{plan.variance_scale}", plan.variance, typical_variance)
    return model(characters, random, rate, variance)
