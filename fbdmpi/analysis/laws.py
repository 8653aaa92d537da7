"""The families of priors, before offset and truncation. Tails are logarithms, so that no truncation underflows."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy import special

from fbdmpi.analysis.plain import Prior

SOFT_TAIL = 0.025  # the mass beyond a soft bound, as in MCMCtree
CAUCHY_MODE = 1.1  # of a soft minimum, in units of the minimum: MCMCtree's 1 + p
CAUCHY_SCALE = 1.0  # MCMCtree's c
UNDERFLOW = 1e-280


@dataclass(frozen=True)
class Law:
    lower: float
    upper: float
    log_below: Callable[[float], float]  # log P(X < y), for y strictly inside the support
    log_above: Callable[[float], float]  # log P(X > y)
    shape: str  # these three are arguments of `Density`
    coefficients: tuple[float, ...]
    constant: float


def log(x: float) -> float:
    return math.log(x) if x > 0 else -math.inf


def uniform(minimum: float, maximum: float) -> Law:
    constant = -math.log(maximum - minimum)
    return Law(
        minimum,
        maximum,
        lambda y: log(y - minimum) + constant,
        lambda y: log(maximum - y) + constant,
        "flat",
        (),
        constant,
    )


def _log_beta_tail(a: float, b: float, x: float, rest: float) -> float:
    """log P(X < x), given also `rest` = 1 - x, which may be known more exactly."""
    mass = special.betainc(a, b, x) if x < 0.5 else special.betaincc(b, a, rest)
    if mass > UNDERFLOW:
        return math.log(mass)
    return a * log(x) + b * log(rest) - log(a) - float(special.betaln(a, b)) + log(special.hyp2f1(a + b, 1, a + 1, x))


def beta(a: float, b: float) -> Law:
    return Law(
        0.0,
        1.0,
        lambda y: _log_beta_tail(a, b, y, 1 - y),
        lambda y: _log_beta_tail(b, a, 1 - y, y),
        "beta",
        (a - 1, b - 1),
        -float(special.betaln(a, b)),
    )


def beta_prime(a: float, b: float) -> Law:
    return Law(
        0.0,
        math.inf,
        lambda y: _log_beta_tail(a, b, y / (1 + y), 1 / (1 + y)),
        lambda y: _log_beta_tail(b, a, 1 / (1 + y), y / (1 + y)),
        "beta_prime",
        (a - 1, -a - b),
        -float(special.betaln(a, b)),
    )


def gamma(shape: float, rate: float) -> Law:
    def below(y: float) -> float:
        x = rate * y
        if (mass := special.gammainc(shape, x)) > UNDERFLOW:
            return math.log(mass)
        return shape * log(x) - x - math.lgamma(shape + 1) + log(special.hyp1f1(1, shape + 1, x))

    def above(y: float) -> float:
        x = min(rate * y, 1e300)
        if (mass := special.gammaincc(shape, x)) > UNDERFLOW:
            return math.log(mass)
        fraction = 0.0  # Legendre's continued fraction, which converges at once this far out
        for k in range(20, 0, -1):
            fraction = k * (shape - k) / (x + 2 * k + 1 - shape + fraction)
        return shape * log(x) - x - math.lgamma(shape) - log(x + 1 - shape + fraction)

    if shape == 1:
        return Law(0.0, math.inf, below, above, "exponential", (rate,), math.log(rate))
    return Law(0.0, math.inf, below, above, "gamma", (shape - 1, rate), shape * math.log(rate) - math.lgamma(shape))


def normal(mean: float, sd: float) -> Law:
    return Law(
        -math.inf,
        math.inf,
        lambda y: float(special.log_ndtr((y - mean) / sd)),
        lambda y: float(special.log_ndtr((mean - y) / sd)),
        "normal",
        (mean, 0.5 / sd**2),
        -math.log(sd * math.sqrt(2 * math.pi)),
    )


def lognormal(mu: float, sigma: float) -> Law:
    of_log = normal(mu, sigma)
    return Law(
        0.0,
        math.inf,
        lambda y: of_log.log_below(log(y)),
        lambda y: of_log.log_above(log(y)),
        "lognormal",
        of_log.coefficients,
        of_log.constant,
    )


def _log_complement(log_share: float) -> float:
    return log(-math.expm1(log_share))


def _log_soft_tail(y: float, minimum: float, power: float) -> float:
    return math.log(SOFT_TAIL) + power * log(y / minimum)


def soft_uniform(minimum: float, maximum: float) -> Law:
    """MCMCtree's B; with a minimum of 0, which leaves no room for a lower tail, its U."""
    lower_tail = SOFT_TAIL if minimum > 0 else 0.0
    height = (1 - lower_tail - SOFT_TAIL) / (maximum - minimum)
    power, rate = height * minimum / SOFT_TAIL, height / SOFT_TAIL

    def below(y: float) -> float:
        if y < minimum:
            return _log_soft_tail(y, minimum, power)
        return log(lower_tail + height * (y - minimum)) if y <= maximum else _log_complement(above(y))

    def above(y: float) -> float:
        return math.log(SOFT_TAIL) - rate * (y - maximum) if y > maximum else _log_complement(below(y))

    return Law(0.0, math.inf, below, above, "soft_uniform", (minimum, power - 1, maximum, rate), math.log(height))


def soft_maximum(maximum: float) -> Law:
    return soft_uniform(0.0, maximum)


def soft_minimum(minimum: float) -> Law:
    """MCMCtree's L: a truncated Cauchy above the minimum."""
    mode, scale = CAUCHY_MODE * minimum, CAUCHY_SCALE * minimum
    weight = (1 - SOFT_TAIL) / math.atan2(scale, minimum - mode)
    height = weight / (scale * (1 + ((minimum - mode) / scale) ** 2))
    power = height * minimum / SOFT_TAIL

    def below(y: float) -> float:
        return _log_soft_tail(y, minimum, power) if y < minimum else _log_complement(above(y))

    def above(y: float) -> float:
        return _log_complement(below(y)) if y < minimum else log(weight * math.atan2(scale, y - mode))

    return Law(0.0, math.inf, below, above, "soft_minimum", (minimum, power - 1, mode, 1 / scale), math.log(height))


LAWS: dict[str, Callable[..., Law]] = {
    law.__name__: law
    for law in (uniform, beta, beta_prime, gamma, normal, lognormal, soft_uniform, soft_maximum, soft_minimum)
}


def law_of(prior: Prior) -> Law:
    return LAWS[prior.family](*prior.arguments)


def support(prior: Prior) -> tuple[float, float]:
    """The least and the greatest value, which are equal if the prior is fixed."""
    if prior.is_fixed:
        value = float(prior.offset + prior.arguments[0])
        return value, value
    law = law_of(prior)
    return float(max(prior.lower, prior.offset + law.lower)), float(min(prior.upper, prior.offset + law.upper))


def log_mass(law: Law, start: float, end: float) -> float:
    """log P(start < X < end), as a difference within the smaller tail."""
    if max(start, law.lower) >= min(end, law.upper):
        return -math.inf
    below_end = law.log_below(end) if end < law.upper else 0.0
    above_start = law.log_above(start) if start > law.lower else 0.0
    if below_end < above_start:
        whole, part = below_end, law.log_below(start) if start > law.lower else -math.inf
    else:
        whole, part = above_start, law.log_above(end) if end < law.upper else -math.inf
    return whole + log(-math.expm1(part - whole)) if part < whole else -math.inf


def log_kept_mass(prior: Prior) -> float:
    """What the truncation keeps of a prior that is not fixed."""
    return log_mass(law_of(prior), prior.lower - prior.offset, prior.upper - prior.offset)
