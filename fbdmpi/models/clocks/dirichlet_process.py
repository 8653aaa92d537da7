"""The Dirichlet-process clock: branches fall into categories, each with one rate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fbdmpi import spec
from fbdmpi.engine.clocks.clock import Clock, Hold
from fbdmpi.engine.clocks.dirichlet import DirichletClock
from fbdmpi.engine.moves.rate_categories import AgeWithCategories, CategoryRate, Rebalance, Reseat
from fbdmpi.engine.parameters import Parameter
from fbdmpi.engine.random import Random
from fbdmpi.engine.reduction import Reduction
from fbdmpi.engine.state import State
from fbdmpi.models.clocks.base import Guess, Lengths, column
from fbdmpi.models.clocks.relaxed import VARIANCE
from fbdmpi.models.clocks.strict import Strict
from fbdmpi.models.parameters import Parameters
from fbdmpi.models.registry import option
from fbdmpi.models.steps import Steps, block
from fbdmpi.spec import Prior, TimeTree
from fbdmpi.spec.priors.dirichlet import concentration_for
from fbdmpi.spec.priors.domains import POSITIVE
from fbdmpi.spec.refusal import Refusal

HALF = Prior("fixed", (0.5,), lower=0.0)  # as mean and relative variance, Heath's gamma of shape 2 and rate 4
CONCENTRATION_SHAPE = 2.0  # of its gamma prior, as in that paper
TYPICAL_VARIANCE = 0.3
SLIDES, CATEGORY_RATES = 2, 4  # in a sweep


@dataclass(frozen=True, kw_only=True)
class DirichletProcess(Strict):
    """To the moves of ages it is a strict clock, since tied rates cannot follow one branch's length."""

    name, title, rates_vary = "dirichlet_process", "a Dirichlet-process clock (Heath et al. 2012)", True

    variance: Prior | None = option(VARIANCE, parse=POSITIVE.parse)
    categories: float | None = option("The number of different rates to expect.", ge=1)
    concentration: Prior | None = option("The process's concentration, in place of categories.", parse=POSITIVE.parse)

    def checked(self, taxa: int) -> Self:
        if (self.categories is None) == (self.concentration is None):
            raise Refusal((), "give either categories, the number of different rates to expect, or concentration.")
        filled = replace(self, variance=self.variance or HALF, categories=None)
        if not (self.rate or self.rate_per_root_age):
            filled = replace(filled, rate_per_root_age=HALF)
        if self.categories and taxa:
            mean = concentration_for(self.categories, 2 * taxa - 2, "branches", ("categories",))
            prior = Prior("gamma", (CONCENTRATION_SHAPE, CONCENTRATION_SHAPE / mean), lower=0.0)
            filled = replace(filled, concentration=prior)
        return super(DirichletProcess, filled).checked(taxa)

    @property
    def unshared(self) -> str:
        return self.name

    def typical(self, guess: Guess, root_age: float) -> dict[str, float]:
        return super().typical(guess, root_age) | {"variance": guess.spread * TYPICAL_VARIANCE, "concentration": 1.0}

    def engine(self, tree: Reduction, random: Random, parameters: Mapping[str, Parameter]) -> Clock:
        rate, variance, concentration = parameters.values()
        return DirichletClock(tree, random, rate, variance, bool(self.rate_per_root_age), concentration)

    def build(self, plan: spec.Clock, tree: Reduction, random: Random, parameters: Parameters, guess: Guess) -> Clock:
        clock = super().build(plan, tree, random, parameters, guess)
        assert isinstance(clock, DirichletClock)
        parameters.count(column(plan.name, "categories"), clock.count)
        return clock

    def whole_tree_moves(self, state: State, clock: Clock, parameters: Parameters) -> Steps:
        assert isinstance(clock, DirichletClock)
        return [
            (Reseat("rate category", state, clock), 1),
            (CategoryRate("category rate", state, clock), 8),
            (Rebalance("categories against clock", state, clock), 2 if clock.rate.is_free else 0),
            *block("concentration", state, parameters.axes([clock.concentration]), Hold.HOLD_VARIABLE, 1),
            *super().whole_tree_moves(state, clock, parameters),
        ]

    def moves_given_histories(self, state: State, clock: Clock) -> Steps:
        assert isinstance(clock, DirichletClock)
        return [
            (AgeWithCategories("age with categories", state, clock), SLIDES),
            (CategoryRate("category rate, histories", state, clock), CATEGORY_RATES),
        ]

    def lengths(self, tree: TimeTree, values: dict[str, float], rng: np.random.Generator) -> Lengths:
        """By the Chinese restaurant process: each branch joins one before it, or opens a category of its own number."""
        expected, category = super().lengths(tree, values, rng), np.arange(len(tree.age))
        for branch, pick in enumerate((rng.random(len(category)) * (category + values["concentration"])).tolist()):
            if pick < branch:
                category[branch] = category[int(pick)]
        values["categories"] = len(np.unique(category[expected > 0]))
        return expected * rng.gamma(1 / values["variance"], values["variance"], len(category))[category]
