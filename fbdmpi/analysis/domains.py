"""The values that a quantity can take, and priors cut to them."""

import math
from dataclasses import dataclass, replace

from fbdmpi.analysis.plain import Prior
from fbdmpi.analysis.prior_text import parse_prior

_LEAST_MASS = 1e-12


@dataclass(frozen=True)
class Domain:
    """From 0 up to, but not including, `ceiling`."""

    ceiling: float = math.inf
    holds_zero: bool = False
    is_age: bool = False

    def parse(self, text: object) -> Prior:
        return self.cut(parse_prior(text))

    def cut(self, prior: Prior) -> Prior:
        """Raises ValueError if the prior has no mass in the domain."""
        if prior.family.startswith("soft_") and not self.is_age:
            raise ValueError(f"{prior.family}() is for ages only. Choose another prior.")
        prior = replace(prior, lower=max(prior.lower, 0.0), upper=min(prior.upper, self.ceiling))
        allowed = "at least 0" if self.holds_zero else "above 0"
        allowed += f" and below {self.ceiling:g}" if self.ceiling < math.inf else ""
        low, high = support(prior)
        if prior.is_fixed:
            if not 0 <= low < self.ceiling or (low == 0 and not self.holds_zero):
                raise ValueError(f"the value must be {allowed}, not {low:g}.")
        elif low >= high or _mass(prior, low - prior.offset, high - prior.offset) < _LEAST_MASS:
            raise ValueError(f"the prior has no mass within its bounds where the value is {allowed}. Move or widen it.")
        return prior


POSITIVE = Domain()
NOT_NEGATIVE = Domain(holds_zero=True)
PROPORTION = Domain(ceiling=1.0, holds_zero=True)
NODE_AGE = Domain(is_age=True)
TIP_AGE = Domain(holds_zero=True, is_age=True)


def support(prior: Prior) -> tuple[float, float]:
    """The least and the greatest value."""
    if prior.is_fixed:
        return prior.arguments[0], prior.arguments[0]
    natural = {"uniform": prior.arguments, "beta": (0.0, 1.0), "normal": (-math.inf, math.inf)}
    low, high = natural.get(prior.family, (0.0, math.inf))
    return max(low + prior.offset, prior.lower), min(high + prior.offset, prior.upper)


def _mass(prior: Prior, low: float, high: float) -> float:
    """For the families whose tails a cut can reach; 1 for the others."""
    if prior.family == "gamma" and (low > 0 or high < math.inf):
        from scipy.special import gammainc

        shape, rate = prior.arguments
        return float(gammainc(shape, rate * high) - gammainc(shape, rate * max(low, 0.0)))
    if prior.family == "lognormal":
        low, high = (math.log(end) if end > 0 else -math.inf for end in (low, high))
    elif prior.family != "normal":
        return 1.0
    mean, sd = prior.arguments
    return (math.erf((high - mean) / sd / math.sqrt(2)) - math.erf((low - mean) / sd / math.sqrt(2))) / 2
