"""Which moves make up a cycle, and how often each runs."""

import numpy as np

from fbdmpi.analysis.plain import Analysis
from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.moves.ages import Age
from fbdmpi.engine.moves.axes import Axis, Coordinate, PartitionLength, Proportion, RelativeRate
from fbdmpi.engine.moves.block import Block
from fbdmpi.engine.moves.branches import BranchRedraw, BranchStep, ShareLength
from fbdmpi.engine.moves.exchange import Exchange
from fbdmpi.engine.moves.move import Move
from fbdmpi.engine.moves.regraft import GuidedRegraft, LevelRegraft, NearRegraft
from fbdmpi.engine.moves.schedule import Any, Each, Sequence, Tour
from fbdmpi.engine.moves.stretch import Depth, Lean, Stretch, TimeScale
from fbdmpi.engine.parameters import Parameter, Simplex
from fbdmpi.model.model import ClockGroup, Model

Steps = list[tuple[Move, float]]  # moves, and how often each runs

SUBSTITUTION = "substitution"  # the name of the blocks that warm-up fits
MOST_FAR_REGRAFTS = 50  # each scores the whole tree, so a fixed number keeps a cycle linear
SMALL_TREE = 100  # nodes
WARMUP_COST = 4e9  # in vector multiplications of one full likelihood, times cycles
SWEEPS_PER_COST = 0.0005  # gives the moves without a likelihood about a tenth of the time


def cycle(analysis: Analysis, model: Model) -> Sequence:
    state = model.state
    sweeps = Sequence(state, _without_likelihood(analysis, model)), min(max(_node_cost(model) * SWEEPS_PER_COST, 2), 50)
    fossils = Sequence(state, _fossils(analysis, model)), _fossil_rounds(model)
    far = GuidedRegraft("far regraft", state, 0.2, model.guides, 2)
    return Sequence(
        state,
        [
            (Tour(state, _at_each_node(model)), 1),
            *(sweeps, fossils, sweeps),
            (Any(state, np.arange(state.tree.size), [(far, 1)]), min(0.15 * state.tree.size, MOST_FAR_REGRAFTS)),
            *_ages_with_rates(analysis, model),
            *(build(state) for build in model.parameters.own_moves),
            *(step for group in model.groups for step in _substitution(model, group)),
            *(sweeps, fossils, sweeps),
        ],
    )


def cycles_per_sample(model: Model) -> int:
    """A small tree is nearly new after one cycle."""
    return 1 if model.state.tree.size < SMALL_TREE else 2


def warmup_samples(model: Model) -> int:
    """A run needs four times as many, so the costlier a cycle, the fewer."""
    cycles = np.clip(WARMUP_COST / max(_node_cost(model) * model.state.tree.size, 1), 250, 1000)
    return int(cycles) // cycles_per_sample(model)


def _node_cost(model: Model) -> float:
    return float(sum(likelihood.cost for group in model.groups for likelihood in group.likelihoods))


def _fossil_rounds(model: Model) -> float:
    """More where the partitions that hold fossils are a small part of the likelihood."""
    is_fossil = np.asarray(model.state.tree.is_fossil, bool)
    likelihoods = [likelihood for group in model.groups for likelihood in group.likelihoods]
    cost = sum(each.cost for each in likelihoods if (np.asarray(each.tree.top)[is_fossil] >= 0).any())
    return float(np.clip(0.07 * _node_cost(model) / max(cost, 1), 0.4, 5))


def _can_hold_lengths(model: Model) -> bool:
    return all(group.clock.is_relaxed or not group.likelihoods for group in model.groups)


def _lengths_are_free(model: Model) -> bool:
    """Whether the branch moves alone give the lengths all their freedom."""
    return all(group.clock.is_independent or not group.likelihoods for group in model.groups)


def _at_each_node(model: Model) -> Steps:
    state = model.state
    steps: Steps = [(Age("age, with rates", state, Hold.HOLD_QUANTILE), 0.4 if _lengths_are_free(model) else 2)]
    for group in model.groups:
        steps += _branch_moves(model, group, "branch")
        if group.clock.is_independent and group.likelihoods:
            steps.append((ShareLength("shared length", state, group.clock), 1))
    if state.largest:
        steps.append((Exchange("exchange past fossils", state, state.largest, 0.3), 14))
    return [
        *steps,
        (Exchange("exchange", state), 2),
        (NearRegraft("near regraft", state, 0.1), 2),
        (LevelRegraft("level regraft", state, 0.0), 1),
    ]


def _branch_moves(model: Model, group: ClockGroup, name: str) -> Steps:
    if not group.clock.is_relaxed:
        return []
    step, redraw = (
        BranchStep(f"{name} step", model.state, group.clock),
        BranchRedraw(f"{name} redraw", model.state, group.clock),
    )
    return [(step, 1), (redraw, 1)]


def _fossils(analysis: Analysis, model: Model) -> Steps:
    state = model.state
    fossils = [index for index, taxon in enumerate(analysis.taxa) if not taxon.is_extant]
    far_share = min(1, 2 * MOST_FAR_REGRAFTS / max(len(fossils), 1))
    steps: Steps = [
        (GuidedRegraft("fossil far regraft", state, 0.7, model.guides, 4), far_share),
        (NearRegraft("fossil near regraft", state, 0.7), 2),
        *(step for group in model.groups for step in _branch_moves(model, group, "fossil branch")),
    ]
    return [(Each(state, fossils, steps), 1)]


def _without_likelihood(analysis: Analysis, model: Model) -> Steps:
    state, tree = model.state, model.state.tree
    steps = _block("tree rates", model, _axes(model.tree_parameters), Hold.HOLD_VARIABLE, 0.3)
    if not _can_hold_lengths(model):
        return steps
    nodes = [node for node in range(tree.size) if node >= tree.tips or not analysis.taxa[node].age.is_fixed]
    depth_and_clock = _depth(analysis, model) + _clock_axes(model)
    return [
        *steps,
        (Each(state, nodes, [(Age("age", state, Hold.HOLD_LENGTH), 1)]), 1),
        _stretches("stretch", model, Hold.HOLD_LENGTH, 3),
        *_block("depth and clock", model, depth_and_clock, Hold.HOLD_LENGTH, 0.2),
        *_block("depth and all rates", model, depth_and_clock + _axes(model.tree_parameters), Hold.HOLD_LENGTH, 0.1),
    ]


def _ages_with_rates(analysis: Analysis, model: Model) -> Steps:
    """Whole-tree moves that hold rates, not lengths. The nearer a clock is to strict, the more they are needed."""
    hold, are_free = Hold.HOLD_QUANTILE, _lengths_are_free(model)
    steps = [step for group in model.groups for step in _block("clock", model, _axes(group.parameters), hold, 0.12)]
    for group in model.groups:
        if group.clock.is_relaxed and not group.clock.is_independent:  # only the root's two branches change
            steps += _block("clock, at the root", model, _axes(group.parameters), Hold.HOLD_VARIABLE, 10)
    if scale := _time_scale(analysis, model):
        with_rates = scale + _axes(model.tree_parameters)
        steps += _block("time scale and rates", model, with_rates, hold, 0.1 if are_free else 0.5)
        steps += [] if are_free else _block("time scale", model, scale, hold, 1)
    if not are_free:
        everything = _depth(analysis, model) + _clock_axes(model) + _axes(model.tree_parameters)
        steps += [
            *_block("depth, with rates", model, everything, hold, 0.3),
            _stretches("stretch, with rates", model, hold, 3),
        ]
    return steps


def _time_scale(analysis: Analysis, model: Model) -> list[Axis]:
    """Under a strict clock, with the rate of the morphology, which fossils tie to the ages."""
    groups = [group for group in model.groups if group.likelihoods and len(group.clock.rate.coordinate)]
    if not groups:
        return []
    groups.sort(key=lambda group: -sum(likelihood.cost for likelihood in group.likelihoods))
    main = groups[0]
    is_morphology = [plan.model == "Mk" for plan in analysis.partitions if plan.clock == main.name]
    reference = int(np.argmin(is_morphology))
    axes: list[Axis] = [TimeScale(model.state, [group.clock.rate for group in groups], main.shares, reference)]
    if len(main.shares.coordinate) and not main.clock.is_relaxed:
        others = [index for index, is_mk in enumerate(is_morphology) if is_mk and index != reference]
        axes += [RelativeRate(main.clock, main.shares, index, reference) for index in others]
    return axes


def _substitution(model: Model, group: ClockGroup) -> Steps:
    clock, shares = group.clock, group.shares
    has_own_rates = len(shares.coordinate) + 1 == len(group.substitution)
    lengths_can_scale = clock.is_independent or len(clock.rate.coordinate) > 0
    steps = [] if lengths_can_scale else _block("partition rates", model, _axes([shares]), Hold.HOLD_VARIABLE, 1)
    for index, parameters in enumerate(group.substitution):
        length = [PartitionLength(clock, shares, index)] if has_own_rates and lengths_can_scale else []
        steps += _block(SUBSTITUTION, model, [*length, *_axes(parameters)], Hold.HOLD_VARIABLE, 0.3)
    return steps


def _block(name: str, model: Model, axes: list[Axis], hold: Hold, weight: float) -> Steps:
    return [(Block(name, model.state, axes, hold), weight * (len(axes) + 2))] if axes else []


def _stretches(name: str, model: Model, hold: Hold, times: float) -> tuple[Move, float]:
    state = model.state
    return Any(state, np.arange(state.tree.tips, state.tree.size), [(Stretch(name, state, hold), 1)]), times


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


def _clock_axes(model: Model) -> list[Axis]:
    return _axes([parameter for group in model.groups for parameter in group.parameters])


def _depth(analysis: Analysis, model: Model) -> list[Axis]:
    root_is_fixed = analysis.root_age and analysis.root_age.is_fixed
    return [Lean(model.state)] if root_is_fixed else [Depth(model.state), Lean(model.state)]
