"""The autocorrelated lognormal clock."""

import numpy as np

from fbdmpi.engine.clocks import autocorrelated
from fbdmpi.engine.clocks.clock import Clock, Hold
from fbdmpi.engine.moves.increments import NodeIncrements
from fbdmpi.engine.moves.relaxed_root_jump import ResidualStep
from fbdmpi.engine.moves.root_age import OutgroupPace, RootRidge, RootWithChild
from fbdmpi.engine.moves.schedule import AtRandom, Schedule
from fbdmpi.engine.state import State
from fbdmpi.models.clocks.base import Lengths
from fbdmpi.models.clocks.lognormal import of_mean_one
from fbdmpi.models.clocks.relaxed import Relaxed, jump_tries, slide_and_jumps
from fbdmpi.models.parameters import Parameters
from fbdmpi.models.steps import Steps, block
from fbdmpi.spec import TimeTree
from fbdmpi.spec.forest import durations, from_the_root

JUMP_ROUNDS, JUMP_EFFORT = 8, 2  # a jump succeeds from few sets of ages, so those must change between the tries
AT_THE_ROOT = 10  # the weight of moves that change only the root's two branches, and so are cheap
RESIDUAL_STEPS = 5  # for each try of a jump. One refits only a subtree, and half the nodes are tips.
RIDGE_STEPS_PER_COST, LEAST_RIDGE_STEPS, MOST_RIDGE_STEPS = 0.02, 3, 150
WITH_CHILD, PACE = 0.3, 0.5  # beside each of those


class Autocorrelated(Relaxed):
    name, title = "autocorrelated", "an autocorrelated lognormal relaxed clock (Thorne and Kishino 2002)"
    engine_class, typical_variance = autocorrelated.Autocorrelated, 1.0
    increments = NodeIncrements

    def whole_tree_moves(self, state: State, clock: Clock, parameters: Parameters) -> Steps:
        axes = parameters.axes(clock.parameters)
        steps = block("clock, at the root", state, axes, Hold.HOLD_VARIABLE, AT_THE_ROOT)
        if len(state.clocks.members) > 1 or state.largest is None:  # other clocks would pin the root
            return steps
        cost = sum(each.cost for each in state.posterior.likelihoods.members)
        times = min(max(RIDGE_STEPS_PER_COST * cost, LEAST_RIDGE_STEPS), MOST_RIDGE_STEPS)
        both = RootWithChild("root with its child", state, clock), WITH_CHILD
        pace = OutgroupPace("outgroup pace", state, clock), PACE
        return [*steps, (Schedule(state, [(RootRidge("root ridge", state, clock), 1), both, pace]), times)]

    def root_jumps(self, state: State, node_cost: float) -> Steps:
        tries = jump_tries(JUMP_EFFORT * node_cost)
        at_any_node = AtRandom(state, state.characters, [(ResidualStep("residual step", state), 1)])
        between = at_any_node, RESIDUAL_STEPS * tries / JUMP_ROUNDS / len(state.clocks.members) ** 2  # others pin it
        return [(Schedule(state, [*slide_and_jumps(state, tries / JUMP_ROUNDS), between]), JUMP_ROUNDS)]

    def lengths(self, tree: TimeTree, values: dict[str, float], rng: np.random.Generator) -> Lengths:
        expected = values["rate"] * durations(tree)
        node_rates = of_mean_one(values["variance"] * expected, rng)
        for node in from_the_root(tree)[1:]:
            node_rates[node] *= node_rates[tree.parent[node]]
        return expected * (node_rates + node_rates[tree.parent]) / 2
