"""Which moves make up a cycle, and how often each runs."""

import os

import numpy as np

from fbdmpi.analysis.plain import Analysis
from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.moves.ages import Age
from fbdmpi.engine.moves.axes import Axis, Coordinate, Depth, Lean, PartitionLength, Proportion, Stretch
from fbdmpi.engine.moves.block import Block
from fbdmpi.engine.moves.branches import BranchRedraw, BranchStep, ShareLength
from fbdmpi.engine.moves.exchange import Exchange
from fbdmpi.engine.moves.move import Move
from fbdmpi.engine.moves.regraft import GuidedRegraft, LevelRegraft, NearRegraft
from fbdmpi.engine.moves.schedule import Any, Each, Sequence, Tour
from fbdmpi.engine.parameters import Parameter, Simplex
from fbdmpi.model.model import ClockGroup, Model

Steps = list[tuple[Move, float]]  # moves, and how often each runs
K = dict(x.split("=") for x in os.environ.get("KNOBS", "").split())


def k(name, default):
    return float(K.get(name, default))


def cycle(analysis: Analysis, model: Model) -> Sequence:
    state = model.state
    node_cost = sum(likelihood.cost for group in model.groups for likelihood in group.likelihoods)
    sweeps = min(max(node_cost * k("free", 0.0005), 2), 50)
    between = (Sequence(state, _ages_and_rates(analysis, model)), sweeps)
    fossils = (Sequence(state, _fossils(analysis, model)), k("fossils", 0.5))
    return Sequence(
        state,
        [
            (Tour(state, _at_each_node(model)), 1),
            between,
            fossils,
            between,
            *_far_regrafts(model),
            *_with_likelihood(analysis, model),
            between,
            fossils,
            between,
        ],
    )


def _ages_are_free(model: Model) -> bool:
    return all(group.clock.frees_ages or not group.likelihoods for group in model.groups)


def _at_each_node(model: Model) -> Steps:
    state = model.state
    steps: Steps = [(Age("age, with rates", state, Hold.HOLD_QUANTILE), k("ageq", 0.3) if _ages_are_free(model) else 2)]
    for group in model.groups:
        steps += _branch_moves(model, group, "branch")
    if state.largest and state.tree.size > np.count_nonzero(np.asarray(state.largest.parent) >= 0) + 1:
        steps.append((Exchange("exchange past fossils", state, state.largest, 0.3), k("xpast", 8)))
    return [
        *steps,
        (Exchange("exchange", state), k("exch", 2)),
        (NearRegraft("near regraft", state, 0.1), k("near", 1)),
        (LevelRegraft("level regraft", state, 0.0), k("level", 0.5)),
    ]


def _branch_moves(model: Model, group: ClockGroup, name: str) -> Steps:
    state, clock = model.state, group.clock
    steps: Steps = []
    if clock.is_relaxed:
        steps += [(BranchStep(f"{name} step", state, clock), 1), (BranchRedraw(f"{name} redraw", state, clock), 1)]
    if clock.frees_ages and group.likelihoods:
        steps.append((ShareLength("shared length", state, clock), 1))
    return steps


def _fossils(analysis: Analysis, model: Model) -> Steps:
    state = model.state
    fossils = [index for index, taxon in enumerate(analysis.taxa) if not taxon.is_extant]
    steps: Steps = [(NearRegraft("fossil near regraft", state, 0.7), k("fnear", 2))]
    for group in model.groups:
        steps += _branch_moves(model, group, "fossil branch")[:2]
    if len(fossils) <= 100:
        steps.insert(0, (GuidedRegraft("fossil far regraft", state, 0.7, model.guides, int(k("tries", 4))), 1))
        return [(Each(state, fossils, steps), 1)]
    far = GuidedRegraft("fossil far regraft", state, 0.7, model.guides, 4)
    return [(Each(state, fossils, steps), 1), (Any(state, fossils, [(far, 1)]), 100)]


def _far_regrafts(model: Model) -> Steps:
    state = model.state
    move = GuidedRegraft("far regraft", state, 0.2, model.guides, int(k("gtries", 2)))
    return [(Any(state, np.arange(state.tree.size), [(move, 1)]), min(state.tree.size * k("far", 0.2), 100))]


def _ages_and_rates(analysis: Analysis, model: Model) -> Steps:
    """Moves that need no likelihood."""
    state, tree = model.state, model.state.tree
    steps = _block("tree rates", model, _axes(model.tree_parameters), Hold.HOLD_LENGTH, k("fbd", 0.3))
    if not _ages_are_free(model):
        return steps
    nodes = [node for node in range(tree.size) if node >= tree.tips or not analysis.taxa[node].age.is_fixed]
    steps.append((Each(state, nodes, [(Age("age", state, Hold.HOLD_LENGTH), 1)]), 1))
    steps.append((Any(state, np.arange(tree.tips, tree.size), [(Stretch("stretch", state, Hold.HOLD_LENGTH), 1)]), k("stretch", 3)))
    clock_axes = _axes([parameter for group in model.groups for parameter in group.parameters])
    steps += _block("depth and clock", model, _depth(analysis, model) + clock_axes, Hold.HOLD_LENGTH, 0.2)
    everything = _depth(analysis, model) + clock_axes + _axes(model.tree_parameters)
    return steps + _block("depth and all rates", model, everything, Hold.HOLD_LENGTH, 0.1)


def _with_likelihood(analysis: Analysis, model: Model) -> Steps:
    state = model.state
    steps: Steps = []
    if not _ages_are_free(model):
        clock_axes = _axes([parameter for group in model.groups for parameter in group.parameters])
        everything = _depth(analysis, model) + clock_axes
        steps += _block("depth and clock", model, everything, Hold.HOLD_LENGTH, 1)
        steps += _block("depth and all rates", model, everything + _axes(model.tree_parameters), Hold.HOLD_QUANTILE, 0.3)
        stretch = Stretch("stretch", state, Hold.HOLD_LENGTH)
        steps.append((Any(state, np.arange(state.tree.tips, state.tree.size), [(stretch, 1)]), 3))
    for group in model.groups:
        steps += _block("clock, with rates", model, _axes(group.parameters), Hold.HOLD_QUANTILE, k("cq", 0.12))
        steps += _substitution(model, group)
    return steps


def _substitution(model: Model, group: ClockGroup) -> Steps:
    clock, shares = group.clock, group.shares
    has_own_rates = len(shares.coordinate) + 1 == len(group.substitution)
    lengths_can_scale = clock.frees_ages or len(clock.rate.coordinate) > 0
    steps = [] if lengths_can_scale else _block("partition rates", model, _axes([shares]), Hold.HOLD_LENGTH, 1)
    for index, parameters in enumerate(group.substitution):
        length = [PartitionLength(clock, shares, index)] if has_own_rates and lengths_can_scale else []
        steps += _block("substitution", model, [*length, *_axes(parameters)], Hold.HOLD_LENGTH, k("subst", 0.25))
    return steps


def _block(name: str, model: Model, axes: list[Axis], hold: Hold, times_an_axis: float) -> Steps:
    return [(Block(name, model.state, axes, hold), times_an_axis * (len(axes) + 2))] if axes else []


def _axes(parameters: list[Parameter]) -> list[Axis]:
    axes: list[Axis] = []
    for parameter in parameters:
        count = len(parameter.coordinate)
        # A prior with a pole at zero needs the logarithm. The reference is CT among exchangeabilities: a large one.
        if isinstance(parameter, Simplex) and min(parameter.concentration) >= 1:
            axes += [Proportion(parameter, index, count - 1) for index in range(count + 1) if index != count - 1]
        else:
            axes += [Coordinate(parameter, index) for index in range(count)]
    return axes


def _depth(analysis: Analysis, model: Model) -> list[Axis]:
    root_is_fixed = analysis.root_age and analysis.root_age.is_fixed
    return [Lean(model.state)] if root_is_fixed else [Depth(model.state), Lean(model.state)]
