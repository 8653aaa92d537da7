"""The moves of lengths and ages, given drawn histories of the sequences' substitutions."""

import numpy as np

from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.clocks.independent import Independent
from fbdmpi.engine.moves.ages import Age, JointAgeSlide, LogitAge
from fbdmpi.engine.moves.ages_and_rates import AgesAndRates
from fbdmpi.engine.moves.given_histories import BranchGivenHistories, GivenHistories
from fbdmpi.engine.moves.schedule import EulerTour, Schedule
from fbdmpi.engine.moves.stretch import Stretch
from fbdmpi.mcmc.schedule.ages import time_scale, whole_tree_axes
from fbdmpi.mcmc.schedule.blocks import has_paced_clades, lengths_are_free, node_cost, scaffold_size
from fbdmpi.mcmc.schedule.ties import tied_ages
from fbdmpi.models.likelihoods.histories import repeats
from fbdmpi.models.model import ClockGroup, Model
from fbdmpi.models.steps import Steps
from fbdmpi.spec import Analysis

# What a sweep pays at a node for each clock, and for each unit of a likelihood that has no histories, as a share of
# what the rest of the cycle pays for a unit of one that has.
CLOCK_COST, UNMAPPED_COST = 450, 3
AFFORDED_REPEATS = 20  # sites a pattern, up to which every cycle draws histories
LEAST_SWEEPS, MOST_SWEEPS = 1, 20
JOINT_SLIDES, LOGIT_AGES, STRETCHES = 0.5, 0.5, 0.2  # at each node, beside one slide of its age
TIME_SCALE, DEPTH, CLOCK = 0.3, 0.1, 0.2  # the weights of the blocks in a sweep
TIED_TIME_SCALE = 3  # where fossils tie it to rates that other branches or clocks share
JOINT_RUNS, MOST_JOINT_RUNS = 3, 20  # of all ages and autocorrelated rates: for each sweep, and in all
MOST_JOINT_CLOCKS, MOST_JOINT_NODES = 20, 1000  # with more, their steps are too short to pay
JOINT_RATES = 40_000  # in all those runs, which then take half a second, and cannot hold up a request to stop
OVERRELAXATION = -0.5  # the correlation of a length with its next value
OTHER_BRANCH_MOVES = 0.1  # they reach the tails, which the overrelaxed step fits badly


def given_histories(model: Model, ages: Steps, plain: Steps) -> Steps:
    """The lengths move, and then the `ages`. `plain` does the same without histories."""
    steps = [(EulerTour(model.state, model.state.scaffold, _of_branches(model, each)), 1) for each in model.groups]
    given, otherwise = [*steps, *ages, *model.clock_moves()], Schedule(model.state, plain)
    share = min(AFFORDED_REPEATS / repeats(each for own in model.histories for each in own.prunings.members), 1)
    return [
        (GivenHistories("histories", model.state, model.histories, given, otherwise), share),
        (otherwise, 1 - share),
    ]


def ages_given_histories(analysis: Analysis, model: Model, thrift: float = 1) -> Steps:
    """`thrift` is a factor on the moves of the whole tree."""
    state, hold = model.state, Hold.HOLD_QUANTILE
    at_each = [
        (Age("age, histories", state, hold), 1),
        (JointAgeSlide("joint age slide, histories", state, None, hold), JOINT_SLIDES),
        (LogitAge("logit age, histories", state), LOGIT_AGES),
        (Stretch("stretch, histories", state, hold), STRETCHES),
    ]
    sweep: Steps = [
        (EulerTour(state, state.tree if model.sums_attachments else state.scaffold, at_each), 1),
        *model.block("time scale, histories", time_scale(model), hold, _time_scale_weight(model) * thrift),
        *model.block("depth, histories", whole_tree_axes(analysis, model), hold, DEPTH * thrift),
        *tied_ages("tied ages, histories", model, hold),
    ]
    for group in model.groups:
        sweep += group.model.moves_given_histories(state, group.clock)
        axes = model.axes(group.parameters)
        sweep += model.block("clock, histories", axes, hold, CLOCK)
        if group.clock.is_relaxed:
            sweep += model.block("clock, lengths held", axes, Hold.HOLD_LENGTH, CLOCK)
    return [(Schedule(state, sweep), _sweeps(model)), *_ages_and_rates(model, thrift)]


def _ages_and_rates(model: Model, thrift: float) -> Steps:
    laws = [group.model.increments(group.clock) for group in model.groups if group.model.increments]
    nodes = scaffold_size(model) if model.sums_attachments else model.state.tree.size
    if not 0 < len(laws) <= MOST_JOINT_CLOCKS or nodes > MOST_JOINT_NODES or model.ties:
        return []
    times = min(JOINT_RUNS * _sweeps(model), MOST_JOINT_RUNS, JOINT_RATES / (nodes * len(laws))) * thrift**0.5
    return [(AgesAndRates("ages and rates, histories", model.state, laws), times)]


def _time_scale_weight(model: Model) -> float:
    """Its steps are short, since no split may pass a fossil. One uncorrelated clock needs few of them."""
    is_free = lengths_are_free(model) and not has_paced_clades(model) and len(model.groups) == 1
    return TIME_SCALE if is_free or not any(model.state.tree.is_fossil) else TIED_TIME_SCALE


def _sweeps(model: Model) -> float:
    mapped = sum(each.cost for histories in model.histories for each in histories.prunings.members)
    sweep = CLOCK_COST * len(model.groups) + UNMAPPED_COST * (node_cost(model) - mapped)
    return float(np.clip(mapped / sweep, LEAST_SWEEPS, MOST_SWEEPS))


def _of_branches(model: Model, group: ClockGroup) -> Steps:
    state, clock = model.state, group.clock
    others = group.model.branch_moves("branch, histories", state, clock)
    if not (isinstance(clock, Independent) and any(each.clock is clock for each in model.histories)):
        return others + group.model.length_moves("shared length, histories", state, clock)
    overrelaxed = BranchGivenHistories("branch, histories", state, clock, OVERRELAXATION)
    return [(overrelaxed, 1), (Schedule(state, others), OTHER_BRANCH_MOVES)]
