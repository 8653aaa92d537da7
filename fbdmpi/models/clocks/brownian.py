"""The geometric Brownian clock, which is MCMCtree's `clock = 3`."""

import numpy as np

from fbdmpi.engine.clocks import brownian
from fbdmpi.engine.clocks.clock import Clock
from fbdmpi.engine.moves.increments import MidpointIncrements
from fbdmpi.engine.parameters import Parameter
from fbdmpi.models.clocks.base import Guess, Lengths
from fbdmpi.models.clocks.relaxed import ByLength
from fbdmpi.spec import TimeTree
from fbdmpi.spec.forest import durations, from_the_root


class GeometricBrownian(ByLength):
    name, title = "geometric_brownian", "an autocorrelated geometric Brownian clock (Rannala and Yang 2007)"
    engine_class, typical_variance = brownian.GeometricBrownian, 0.3  # from the root to the present
    increments = MidpointIncrements
    has_paced_clades, normal_log_rates = True, "inherited"

    def typical(self, guess: Guess, root_age: float) -> dict[str, float]:
        typical = super().typical(guess, root_age)
        return typical | {"variance": typical["variance"] / root_age}

    def per_unit_of_time(self, clock: Clock) -> list[Parameter]:
        return [clock.rate, clock.variance]

    def lengths(self, tree: TimeTree, values: dict[str, float], rng: np.random.Generator) -> Lengths:
        times = durations(tree)
        half = values["variance"] * times / 2
        to_midpoint, from_midpoint = rng.normal(-half / 2, np.sqrt(half), (2, len(times)))
        at_node = to_midpoint + from_midpoint
        for node in from_the_root(tree)[1:]:
            at_node[node] += at_node[tree.parent[node]]
        return np.asarray(values["rate"] * times * np.exp(at_node - from_midpoint))
