"""The values that a quantity can take, and priors cut to them."""

import math
from dataclasses import dataclass, replace

from fbdmpi.analysis.laws import log_kept_mass, support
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
        if prior.is_fixed:
            low = support(prior)[0]
            if not 0 <= low < self.ceiling or (low == 0 and not self.holds_zero):
                raise ValueError(f"the value must be {allowed}, not {low:g}.")
        elif log_kept_mass(prior) < math.log(_LEAST_MASS):
            raise ValueError(
                f"the prior has next to no mass within its bounds where the value is {allowed}. Move or widen it."
            )
        return prior


POSITIVE = Domain()
NOT_NEGATIVE = Domain(holds_zero=True)
PROPORTION = Domain(ceiling=1.0, holds_zero=True)
NODE_AGE = Domain(is_age=True)
TIP_AGE = Domain(holds_zero=True, is_age=True)
