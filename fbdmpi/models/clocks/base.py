"""What a clock model must define, and what it may."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray

from fbdmpi import spec
from fbdmpi.engine.clocks.clock import Clock
from fbdmpi.engine.moves.increments import Increments
from fbdmpi.engine.parameters import Parameter
from fbdmpi.engine.random import Random
from fbdmpi.engine.reduction import Reduction
from fbdmpi.engine.state import State
from fbdmpi.models.choices import Choice
from fbdmpi.models.draws import Draws
from fbdmpi.models.parameters import Parameters
from fbdmpi.models.registry import Model, option
from fbdmpi.models.steps import Steps
from fbdmpi.spec import TYPICAL_DEPTH, Prior, TimeTree
from fbdmpi.spec.priors.domains import OF_LOCI
from fbdmpi.spec.refusal import Refusal

Lengths = NDArray[np.float64]  # in substitutions a site, of the branch above each node
RATE = "Substitutions a site a unit of time, such as lognormal(mu=-7, sigma=1)."


@dataclass(frozen=True)
class Guess:
    """About where a clock starts."""

    depth: float = TYPICAL_DEPTH  # substitutions a site from the root to the present
    spread: float = 1.0  # a factor on the model's typical variance


def column(clock: str, key: str) -> str:
    return f"{clock}.clock_{key}" if clock else f"clock_{key}"


def pooled(models: Mapping[str, "ClockModel"]) -> dict[tuple[str, Prior], list[str]]:
    """The names of the clocks that have each joint prior under each key."""
    found: dict[tuple[str, Prior], list[str]] = {}
    for name, model in models.items():
        for key, prior in model.priors().items():
            if prior.is_pooled:
                found.setdefault((key, prior), []).append(name)
    return found


def _columns(clock: str, key: str) -> list[str]:
    return [column(clock, key)]


@dataclass(frozen=True, kw_only=True)
class ClockModel(Model, ABC):
    """Each option that is a prior becomes a parameter, whose column is `clock_` and its key."""

    title: ClassVar[str]  # in the methods paragraph, with its source
    rates_vary: ClassVar[bool] = True  # among the branches
    has_paced_clades: ClassVar[bool] = False  # whether a whole clade is easily made older and slower, lengths held
    normal_log_rates: ClassVar[Literal["independent", "inherited"] | None] = None  # if `Residuals` has their law
    increments: ClassVar[type[Increments] | None] = None  # where rates are inherited: their law, for `AgesAndRates`
    choice: ClassVar[Choice | None] = None  # of the laws that it averages over: a parameter that the model must move
    bytes_per_taxon: ClassVar[int] = 400  # in one chain, with its moves

    rate: Prior | None = option(RATE, parse=OF_LOCI.parse)

    def checked(self, taxa: int) -> Self:
        """With its defaults filled in, for so many taxa with characters. Raises a Refusal of one of its keys."""
        if self.rate is None:
            raise Refusal(("rate",), f"this key is required. {RATE}")
        return self

    def priors(self) -> dict[str, Prior]:
        return {key: value for key, value in self.options().items() if isinstance(value, Prior)}

    def shared_with(self, other: "ClockModel", name: str) -> dict[str, Any]:
        """The options that a link to the other, checked, clock of this name sets."""
        if obstacle := self.unshared or other.unshared:
            raise Refusal(("link",), f"a {obstacle} cannot be shared. Remove the link.")
        if self.rate:
            raise Refusal(("rate",), f"this clock shares the rate of {name}. Remove this key, or `link`.")
        return other.priors() if other.name == self.name and not self.priors() else {"rate": other.rate}

    @property
    def unshared(self) -> str:
        """The word of the file that keeps it from being linked, if any."""
        return ""

    def typical(self, guess: Guess, root_age: float) -> dict[str, float]:
        """By key, a value near which each parameter starts."""
        return {"rate": guess.depth / root_age}

    @abstractmethod
    def engine(self, tree: Reduction, random: Random, parameters: Mapping[str, Parameter]) -> Clock:
        """`parameters` go by key."""

    def build(self, plan: spec.Clock, tree: Reduction, random: Random, parameters: Parameters, guess: Guess) -> Clock:
        typical = self.typical(guess, max(tree.age))
        own = {key: parameters.linked(plan, key, _columns, prior, typical[key]) for key, prior in self.priors().items()}
        if choice := self.choice:
            chances, start = parameters.fixed(*choice.probabilities), int(parameters.rng.integers(len(choice.models)))
            own[choice.name] = parameters.choice(column(plan.name, choice.name), chances, start)
        clock = self.engine(tree, random, own)
        if self.rates_vary:
            parameters.variables[column(plan.name, "branches")] = np.asarray(clock.variable)
        return clock

    def per_unit_of_time(self, clock: Clock) -> list[Parameter]:
        return [clock.rate]

    def branch_moves(self, name: str, state: State, clock: Clock) -> Steps:
        """Of the variable of one branch. They run at each node."""
        return []

    def length_moves(self, name: str, state: State, clock: Clock) -> Steps:
        """At a node, along directions that leave the likelihood as it is."""
        return []

    def whole_tree_moves(self, state: State, clock: Clock, parameters: Parameters) -> Steps:
        """Beyond those of its parameters, which every clock gets. They must leave the topology alone."""
        return []

    def moves_given_histories(self, state: State, clock: Clock) -> Steps:
        """In each sweep of the ages, while the clock knows its branches' changes."""
        return []

    @abstractmethod
    def root_jumps(self, state: State, node_cost: float) -> Steps:
        """To other roots, with all the ages refitted. The clock of the costliest likelihood is asked."""

    @abstractmethod
    def lengths(self, tree: TimeTree, values: dict[str, float], rng: np.random.Generator) -> Lengths:
        """Simulated, for parameters with these values by key. It may add values for the record."""

    def simulate(self, name: str, tree: TimeTree, draws: Draws) -> Lengths:
        """Draws the parameters too."""
        values = {key: draws.scalar(column(name, key), prior) for key, prior in self.priors().items()}
        lengths = self.lengths(tree, values, draws.rng)
        draws.values |= {column(name, key): value for key, value in values.items()}
        return lengths
