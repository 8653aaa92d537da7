"""Which moves make up a cycle, and how often each runs."""

import numpy as np

from fbdmpi.analysis.plain import Analysis
from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.moves.ages import Age
from fbdmpi.engine.moves.axes import Axis, Coordinate, PartitionLength, Proportion, RelativeRate
from fbdmpi.engine.moves.block import Block
from fbdmpi.engine.moves.branches import BranchRedraw, BranchStep, ShareLength
from fbdmpi.engine.moves.detached import Detached
from fbdmpi.engine.moves.exchange import Exchange
from fbdmpi.engine.moves.move import Move
from fbdmpi.engine.moves.regraft import GuidedRegraft, LevelRegraft, NearRegraft
from fbdmpi.engine.moves.rehang import Rehang
from fbdmpi.engine.moves.schedule import Any, AnyHeld, Each, EachHanging, EachHeld, Sequence, Tour
from fbdmpi.engine.moves.short_branches import Huddle, Nudge
from fbdmpi.engine.moves.stretch import Depth, Lean, Stretch, TimeScale
from fbdmpi.engine.parameters import Parameter, Simplex
from fbdmpi.engine.priors.summed import Summable
from fbdmpi.model.model import ClockGroup, Model

Steps = list[tuple[Move, float]]  # moves, and how often each runs

SUBSTITUTION = "substitution"  # the name of the blocks that warm-up fits
MOST_FAR_REGRAFTS = 50  # each scores the whole tree, so a fixed number keeps a cycle linear
LOOSE_COST = 1.0
RATE_SWEEPS = 1
AGE_SWEEPS = 8
MOST_LOCALITIES = 20
SMALL_TREE = 100  # nodes
WARMUP_COST = 4e9  # in vector multiplications of one full likelihood, times cycles
SWEEPS_PER_COST = 0.0005  # gives the moves without a likelihood about a tenth of the time


def cycle(analysis: Analysis, model: Model) -> Sequence:
    state = model.state
    sweeps = min(max(_node_cost(model) * SWEEPS_PER_COST, 2), 50)
    fossils = Sequence(state, _fossils(model)), _fossil_rounds(model)
    rates, ages = _tree_rates(analysis, model), _ages_alone(analysis, model)
    if isinstance(state.tree_prior, Summable):
        between: Steps = [fossils]
        whole_tree = _with_loose_taxa(analysis, model, rates, ages, 4 * sweeps)
    else:
        sweep = Sequence(state, rates + ages), sweeps
        between = [sweep, fossils, sweep]
        whole_tree = [*_ages_with_rates(analysis, model, 1), *_loose_taxa(analysis, model, 2)]
    return Sequence(
        state,
        [
            (Tour(state, state.core, _at_each_node(model)), 1),
            *between,
            *_far_regrafts(model),
            *whole_tree,
            *(build(state) for build in model.parameters.own_moves),
            *(step for group in model.groups for step in _substitution(model, group)),
            *between,
        ],
    )


def _with_loose_taxa(analysis: Analysis, model: Model, rates: Steps, ages: Steps, sweeps: float) -> Steps:
    """Ages and rates move with the attachments summed out. Each sum passes over all the loose taxa."""
    state = model.state
    thrift = 1 / (1 + LOOSE_COST * np.count_nonzero(~model.constraints.is_core) / _core_size(model))
    rate_sweeps, age_sweeps = max(thrift * sweeps, RATE_SWEEPS), max(thrift * sweeps, AGE_SWEEPS)
    sweep = Sequence(state, [(Sequence(state, rates), 1), (Sequence(state, ages), age_sweeps / rate_sweeps)])
    localities = [locality.taxa[-1] for locality in analysis.localities]
    shared_ages = Any(state, localities, [(Age("locality age, summed", state, Hold.HOLD_LENGTH), 1)])
    tours = 0 if _lengths_are_free(model) else 1
    detached = [
        (sweep, rate_sweeps),
        (Tour(state, state.tree, [(Age("age, with rates, summed", state, Hold.HOLD_QUANTILE), 2)]), tours),
        *_ages_with_rates(analysis, model, thrift),
        (shared_ages, min(len(localities), MOST_LOCALITIES)),
    ]
    return [
        (Detached("attachments", state, detached), 1),
        *_loose_taxa(analysis, model, 0.05),
        *_block("tree rates, attached", model, _axes(model.tree_parameters), Hold.HOLD_VARIABLE, 0.05),
    ]


def _loose_taxa(analysis: Analysis, model: Model, effort: float) -> Steps:
    """With them on the tree. `effort` is how often each node is moved, beyond its home and a fossil's age."""
    state, is_core = model.state, model.constraints.is_core
    if is_core.all():
        return []
    undated = [index for index, taxon in enumerate(analysis.taxa) if not (is_core[index] or taxon.age.is_fixed)]
    along_core = [(NearRegraft("side tree regraft", state, 0.0), 20), (LevelRegraft("side tree level", state, 0.0), 2)]
    anywhere = [
        (NearRegraft("loose regraft", state, 0.5, state.tree), 1),
        (Age("loose age", state, Hold.HOLD_LENGTH), 1),
    ]
    return [
        (Each(state, undated, [(Age("fossil age", state, Hold.HOLD_LENGTH), 2)]), 1),
        (EachHanging(state, along_core), 1),
        (Rehang("rehang", state), 1),
        (Any(state, np.arange(state.tree.size), anywhere), effort * state.tree.size),
    ]


def _far_regrafts(model: Model) -> Steps:
    if model.constraints.fixes_core:
        return []
    far = GuidedRegraft("far regraft", model.state, 0.2, model.guides, 2)
    return [(AnyHeld(model.state, model.state.core, [(far, 1)]), min(0.15 * _core_size(model), MOST_FAR_REGRAFTS))]


def _core_size(model: Model) -> int:
    return 2 * int(np.count_nonzero(model.constraints.is_core)) - 1


def cycles_per_sample(model: Model) -> int:
    """A small tree is nearly new after one cycle."""
    return 1 if _core_size(model) < SMALL_TREE else 2


def warmup_samples(model: Model) -> int:
    """A run needs four times as many, so the costlier a cycle, the fewer. It is the topology that takes long."""
    cycles = np.clip(WARMUP_COST / max(_node_cost(model) * _core_size(model), 1), 250, 1000)
    return int(250 if model.constraints.fixes_core else cycles) // cycles_per_sample(model)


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
    if model.constraints.fixes_core:
        has_fossils = any(state.tree.is_fossil)  # on its own branch, a node may pass them or become an ancestor
        return [
            *steps,
            (NearRegraft("near regraft", state, 0.1), 0.5 if has_fossils or not model.constraints.is_core.all() else 0),
            (Huddle("huddle", state), 0 if _can_hold_lengths(model) else 0.5),
            (Nudge("nudge", state), 1),
        ]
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


def _fossils(model: Model) -> Steps:
    state = model.state
    fossils = np.flatnonzero(model.constraints.is_core & np.asarray(state.tree.is_fossil, bool)[: state.tree.tips])
    far_share = 0 if model.constraints.fixes_core else min(1, 2 * MOST_FAR_REGRAFTS / max(len(fossils), 1))
    steps: Steps = [
        (GuidedRegraft("fossil far regraft", state, 0.7, model.guides, 4), far_share),
        (NearRegraft("fossil near regraft", state, 0.7), 2),
        *(step for group in model.groups for step in _branch_moves(model, group, "fossil branch")),
    ]
    return [(Each(state, fossils, steps), 1)]


def _tree_rates(analysis: Analysis, model: Model) -> Steps:
    """These and `_ages_alone` need no likelihood."""
    axes = _axes(model.tree_parameters)
    steps = _block("tree rates", model, axes, Hold.HOLD_VARIABLE, 0.3)
    if _can_hold_lengths(model):
        everything = _depth(analysis, model) + _clock_axes(model) + axes
        steps += _block("depth and all rates", model, everything, Hold.HOLD_LENGTH, 0.1)
    return steps


def _ages_alone(analysis: Analysis, model: Model) -> Steps:
    if not _can_hold_lengths(model):
        return []
    state = model.state
    return [
        (EachHeld(state, state.tree, [(Age("age", state, Hold.HOLD_LENGTH), 1), (Huddle("huddle", state), 0.25)]), 1),
        _stretches("stretch", model, Hold.HOLD_LENGTH, 3),
        *_block("depth and clock", model, _depth(analysis, model) + _clock_axes(model), Hold.HOLD_LENGTH, 0.2),
    ]


def _ages_with_rates(analysis: Analysis, model: Model, thrift: float) -> Steps:
    """Whole-tree moves that hold rates, not lengths. The nearer a clock is to strict, the more they are needed."""
    hold, are_free = Hold.HOLD_QUANTILE, _lengths_are_free(model)
    steps = [step for group in model.groups for step in _block("clock", model, _axes(group.parameters), hold, 0.12)]
    for group in model.groups:
        if group.clock.is_relaxed and not group.clock.is_independent:  # only the root's two branches change
            steps += _block("clock, at the root", model, _axes(group.parameters), Hold.HOLD_VARIABLE, 10)
    if scale := _time_scale(analysis, model):
        with_rates = scale + _axes(model.tree_parameters)
        steps += _block("time scale and rates", model, with_rates, hold, (0.1 if are_free else 0.5) * max(thrift, 0.3))
        steps += [] if are_free else _block("time scale", model, scale, hold, 1)
    if not are_free:
        everything = _depth(analysis, model) + _clock_axes(model) + _axes(model.tree_parameters)
        steps += [
            *_block("depth, with rates", model, everything, hold, 0.3 * max(thrift, 0.3)),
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
    weight = 0.3 if group.likelihoods else 3
    for index, parameters in enumerate(group.substitution):
        length = [PartitionLength(clock, shares, index)] if has_own_rates and lengths_can_scale else []
        steps += _block(SUBSTITUTION, model, [*length, *_axes(parameters)], Hold.HOLD_VARIABLE, weight)
    return steps


def _block(name: str, model: Model, axes: list[Axis], hold: Hold, weight: float) -> Steps:
    return [(Block(name, model.state, axes, hold), weight * (len(axes) + 2))] if axes else []


def _stretches(name: str, model: Model, hold: Hold, times: float) -> tuple[Move, float]:
    state = model.state
    return AnyHeld(state, state.tree, [(Stretch(name, state, hold), 1)]), 2 * times  # half the nodes are tips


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
