"""Schedules in which one move dominates, with just enough of others to let the chain reach every state."""

import numpy as np
from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.likelihood.parsimony import Parsimony
from fbdmpi.engine.moves.ages import Age, AgePastSideTrees, JointAgeSlide, LogitAge
from fbdmpi.engine.moves.ages_and_rates import AgesAndRates
from fbdmpi.engine.moves.axes import ClockShare, Coordinate, PartitionLength, Power, Proportion, RelativeRate, Together
from fbdmpi.engine.moves.branches import BranchRedraw, BranchStep, ShareLength
from fbdmpi.engine.moves.clade_table import CladeTable
from fbdmpi.engine.moves.conditional import PullCalibrated, SpanHop, TimeWarp
from fbdmpi.engine.moves.exchange import Exchange, ExchangeAtPriors, Reroot
from fbdmpi.engine.moves.focus import Focus
from fbdmpi.engine.moves.given_histories import BranchGivenHistories, GivenHistories
from fbdmpi.engine.moves.multivariate import AdaptiveMultivariate
from fbdmpi.engine.moves.reattach import Reattach
from fbdmpi.engine.moves.redate import Redate, SwapFossils
from fbdmpi.engine.moves.regraft import GuidedRegraft, LevelRegraft, LocalRegraft, NearRegraft, RecalledRegraft
from fbdmpi.engine.moves.relaxed_root_jump import RelaxedRootJump, ResidualStep
from fbdmpi.engine.moves.resolution import RecalledResolution
from fbdmpi.engine.moves.root_age import OutgroupPace, RootAlongBranch, RootRidge, RootWithChild
from fbdmpi.engine.moves.schedule import AtEach, AtEachCladeOf, AtEachSideTree, AtRandom, AtTheRoot, EulerTour, Schedule
from fbdmpi.engine.moves.shape_jump import ShapeJump
from fbdmpi.engine.moves.stretch import (
    AgeRatioShift,
    CladePace,
    Depth,
    ScaleScaffold,
    Stretch,
    TimeBetweenShifts,
    TimeScale,
)
from fbdmpi.engine.moves.strict_root_jump import StrictRootJump
from fbdmpi.engine.moves.summed_out import SumOutAttachments
from fbdmpi.engine.moves.tied_ages import ScaleTied, TiedAge
from fbdmpi.engine.moves.transfer import TransferShare
from fbdmpi.engine.moves.weak_branches import ArcsineAge, ScaleDeviations
from fbdmpi.engine.parameters import Simplex

from fbdmpi.engine.likelihood import kernels
from fbdmpi.mcmc.schedule.all_ages import hamiltonian_ages

VARIABLE, LENGTH, QUANTILE = Hold.HOLD_VARIABLE, Hold.HOLD_LENGTH, Hold.HOLD_QUANTILE
TESTED = "tested"  # the name of the moves under test


def on_state(kind, *arguments):
    return lambda model, name: [kind(name, model.state, *arguments)]


def on_time_tree(kind, *arguments):
    return lambda model, name: [kind(name, model.state, *arguments, model.state.tree)]


def on_scaffold(model, move):
    return [AtRandom(model.state, model.state.scaffold, [(move, 1)])]


def exchange_at_priors(model, name):
    return [ExchangeAtPriors(name, model.state, model.constraints.unscored_crowns, model.constraints.stems)]


def scale_scaffold(model, name):
    move = ScaleScaffold(name, model.state, [group.clock.rate for group in model.groups])
    return [AtRandom(model.state, model.state.scaffold, [(move, 1)]), AtRandom(model.state, [-1], [(move, 1)])]


def along_the_scaffold(kind):
    """As the default schedule has it: each side tree once."""
    return lambda model, name: [AtEachSideTree(model.state, [(kind(name, model.state, 0.0), 1)])]


def summed_out(*inner):
    """Other entries of `MOVES`, at each node of the frame."""

    def build(model, name):
        moves = [(move, 1) for each in inner for move in MOVES[each][0](model, name)]
        ages = [(Age("locality", model.state, LENGTH), 1)]
        fossils = AtRandom(model.state, np.flatnonzero(model.state.tree.is_fossil), ages), 2 * bool(inner)
        return [SumOutAttachments(name, model.state, [(AtEach(model.state, model.state.tree, moves), 1), fossils])]

    return build


def skyline_rates(model, name):
    return [model.tree_model.skyline_move(name, model.state, model.parameters)]


def swap_fossils(model, name):
    return [SwapFossils(name, model.state, np.flatnonzero(model.state.tree.is_fossil))]


def given_histories(*inner):
    """Other entries of `MOVES`, at each node. Without plain moves, so that none can hide a bias."""

    def build(model, name):
        state = model.state
        moves = [(move, 1) for each in inner for move in MOVES[each][0](model, name)]
        clocks = [group.clock for group in model.groups if group.clock.is_independent]
        moves += [(BranchGivenHistories(name, state, clock, -0.5), 1) for clock in clocks]
        steps = [(AtEach(state, np.arange(state.tree.size), moves), 1)]
        return [GivenHistories(name, state, model.histories, steps, Schedule(state, []))]

    return build


def ages_and_rates(model, name):
    laws = [each.model.increments(each.clock) for each in model.groups if each.model.increments]
    return [AgesAndRates(name, model.state, laws)]


def ages_and_rates_given_histories(model, name):
    steps = [(move, 1) for move in ages_and_rates(model, name)]
    return [GivenHistories(name, model.state, model.histories, steps, Schedule(model.state, []))]


def on_relaxed_clocks(kind):
    return lambda model, name: [kind(name, model.state, each.clock) for each in model.groups if each.clock.is_relaxed]


def on_weak_branches(kind):
    """With so many sites, the data seem to say more than the clock of some branches, and less of others."""
    return lambda model, name: [kind(name, model.state, each.clock, 200) for each in model.groups]


def exchange_past_fossils(model, name):
    return [Exchange(name, model.state, model.state.largest, 0.5)]


def partition_lengths(model, name):
    """Each with the partition's own parameters, as the default schedule has them."""
    return [
        AdaptiveMultivariate(name, model.state, [length, *coordinates(each.moved)], VARIABLE)
        for group in model.groups
        for index, each in enumerate(group.partitions)
        for length in [PartitionLength(group.clock, group.shares, index, seen=each.likelihood and each.likelihood.tree)]
    ]


def shape_jumps(model, name):
    (group,) = model.groups
    length = PartitionLength(group.clock, group.shares, 0)
    return [ShapeJump(name, model.state, group.partitions[0].parameters["shape"], 4, axis) for axis in (length, None)]


def linked_lengths(model, name):
    """The steps that scale every clock under one rate."""
    axes = [ClockShare(each.clock, each.shares, each.places, each.family) for each in model.groups]
    axes += [PartitionLength(each.clock, each.shares, each.places[0], each.family) for each in model.groups]
    return [AdaptiveMultivariate(name, model.state, [axis], VARIABLE) for axis in axes]


def transfers(with_clocks):
    def build(model, name):
        partitions = sorted((each.place, group.clock) for group in model.groups for each in group.partitions)
        clocks = [clock for _, clock in partitions] if with_clocks else []
        return [TransferShare(name, model.state, model.groups[0].shares, clocks)]

    return build


def clocks_together(hold):
    def build(model, name):
        kinds = zip(*(group.parameters for group in model.groups), strict=True)
        axes = [Depth(model.state), *(Together(coordinates(kind)) for kind in kinds)]
        return [AdaptiveMultivariate(name, model.state, axes, hold)]

    return build


def coordinates(parameters):
    return [Coordinate(free, index) for free in parameters for index in range(len(free.coordinate))]


def proportions(model, name):
    simplexes = [free for free in model.parameters.free if isinstance(free, Simplex)]
    axes = [[Proportion(free, index, 0) for index in range(1, len(free.value))] for free in simplexes]
    return [AdaptiveMultivariate(name, model.state, each, VARIABLE) for each in axes]


def powers(model, name):
    exponents = {"invariant": 1, "shape": 0.3, "kappa": 0.05}
    found = ((each.parameter, column.partition(".")[2]) for column, each in model.parameters.columns.items())
    axes = [Power(parameter, exponents[key], 0.5) for parameter, key in found if key in exponents]
    return [AdaptiveMultivariate(name, model.state, axes, VARIABLE)]


def age_ratios(hold):
    return lambda model, name: [
        AdaptiveMultivariate(name, model.state, [AgeRatioShift(model.state), Depth(model.state)], hold)
    ]


def time_scale(model, name):
    main = model.groups[0]
    rates = [each for group in model.groups for each in group.per_unit_of_time]
    axes = [TimeScale(model.state, rates, main.shares, 0)]
    axes += [RelativeRate(main.clock, main.shares, 1 + index, 0) for index in range(len(main.shares.coordinate))]
    return [AdaptiveMultivariate(name, model.state, axes + coordinates(model.tree_parameters), QUANTILE)]


def time_between_shifts(model, name):
    """Any pins must leave the posterior as it is."""
    rates = [each for group in model.groups for each in group.per_unit_of_time]
    axes = [TimeBetweenShifts(model.state, rates, (20.0, 45.0), True), *coordinates(model.tree_parameters)]
    return [AdaptiveMultivariate(name, model.state, axes, QUANTILE)]


def guided_regraft(model, name):
    """Any guide must leave the posterior as it is, so cases without data get one that would join A and B."""
    cells = np.ones((model.state.tree.tips, 3), np.uint32)
    cells[:2] = 2
    guides = model.guides or [Parsimony(kernels.available()[0], model.state.scaffold, cells, 1.0)]
    return on_scaffold(model, GuidedRegraft(name, model.state, 0.5, guides, 3))


def at_clades(model, name):
    """Of all the taxa but the first, so that the moves make and break the clades at which they run."""
    state = model.state
    regraft = NearRegraft(name, state, 0.3, staying=0.2)
    return [AtEachCladeOf(state, np.arange(1, state.tree.tips), [(regraft, 1)])]


def clade_table(state, with_fossils):
    """No clade of a tiny case is slow, so every one counts as a little so."""
    taxa = np.flatnonzero(np.asarray(state.characters.top)[: state.tree.tips] >= 0)
    taxa = taxa if with_fossils else taxa[~np.asarray(state.tree.is_fossil, bool)[taxa]]
    return CladeTable("table", state, taxa, least_slowness=-0.02)


def recalled(kind, with_fossils):
    def build(model, name):
        table = clade_table(model.state, with_fossils)
        return [kind(name, model.state, table, 200, 1000), table]

    return build


def focus(model, name):
    """Every clade that the table has seen counts as certain."""
    state, steps = model.state, [(move, 1) for move in tour(model, name)[0].parts()]
    tables = [clade_table(state, with_fossils) for with_fossils in (False, True)]
    return [*(Focus(state, table, model.fence, steps, 1e6, 60, state.tree.tips, 0) for table in tables), *tables]


def block(hold, with_depth):
    def build(model, name):
        axes = [Depth(model.state)] * with_depth + coordinates(model.parameters.free)
        return [AdaptiveMultivariate(name, model.state, axes, hold)] if axes else []

    return build


def tied_ages(model, name):
    return [TiedAge(name, model.state, model.ties, QUANTILE)]


def scale_tied(model, name):
    rates = [each for group in model.groups for each in group.per_unit_of_time]
    move = ScaleTied(name, model.state, model.ties, LENGTH, rates)
    return [AtRandom(model.state, [-1, *range(model.state.tree.tips, model.state.tree.size)], [(move, 1)])]


def tour(model, name):
    """Moves that rewire the tree under the walker."""
    state = model.state
    moves = [Exchange(name, state), NearRegraft(name, state, 0.3), LevelRegraft(name, state, 0.0)]
    return [EulerTour(state, state.scaffold, [(move, 1) for move in moves])]


def slide_and_jump(model, name):
    """For cases in which fossils leave an autocorrelated clock few jumps."""
    return [RelaxedRootJump(name, model.state, passes_nodes) for passes_nodes in (False, True, True)]


def at_the_root(model, name):
    moves = [ShareLength(name, model.state, model.groups[0].clock), Age(name, model.state, LENGTH)]
    return [AtTheRoot(model.state, model.state.largest, [(move, 1) for move in moves])]


# By name: what builds the moves, and which of `COMPANIONS` they make needless.
MOVES = {
    "age, length held": (on_state(Age, LENGTH), "age"),
    "age, quantile held": (on_state(Age, QUANTILE), "age"),
    "stretch, length held": (on_state(Stretch, LENGTH), None),
    "stretch, quantile held": (on_state(Stretch, QUANTILE), None),
    "tied ages": (tied_ages, None),
    "scale tied ages": (scale_tied, None),
    "clade pace": (on_state(CladePace), None),
    "root along its branch": (on_state(RootAlongBranch), None),
    "parameters, length held": (block(LENGTH, False), "parameters"),
    "parameters, quantile held": (block(QUANTILE, False), "parameters"),
    "depth, length held": (block(LENGTH, True), "parameters"),
    "depth, quantile held": (block(QUANTILE, True), "parameters"),
    "parameters, variables held": (block(VARIABLE, False), "parameters"),
    "age ratios, length held": (age_ratios(LENGTH), None),
    "age ratios, quantile held": (age_ratios(QUANTILE), None),
    "time scale": (time_scale, None),
    "time between shifts": (time_between_shifts, None),
    "outgroup pace": (on_relaxed_clocks(OutgroupPace), None),
    "root with its child": (on_relaxed_clocks(RootWithChild), None),
    "root ridge": (on_relaxed_clocks(RootRidge), None),
    "powers": (powers, None),
    "proportions": (proportions, None),
    "partition length": (partition_lengths, None),
    "shape jump": (shape_jumps, None),
    "linked lengths": (linked_lengths, None),
    "transfer of shares": (transfers(False), None),
    "transfer of shares, with clocks": (transfers(True), None),
    "clocks together, length held": (clocks_together(LENGTH), None),
    "clocks together, quantile held": (clocks_together(QUANTILE), None),
    "branch step": (on_relaxed_clocks(BranchStep), "branches"),
    "branch redraw": (on_relaxed_clocks(BranchRedraw), "branches"),
    "share length": (on_relaxed_clocks(ShareLength), None),
    "exchange": (on_state(Exchange), None),
    "exchange past fossils": (exchange_past_fossils, None),
    "at the root": (at_the_root, None),
    "reroot": (on_state(Reroot), None),
    "residual step": (on_state(ResidualStep), None),
    "root slide": (on_state(RelaxedRootJump, False), None),
    "relaxed root jump": (on_state(RelaxedRootJump, True), None),
    "root slide and jump": (slide_and_jump, None),
    "strict root jump": (on_state(StrictRootJump, True), None),
    "strict root jump, two clocks": (on_state(StrictRootJump, True), None),
    "strict root jump, rate held": (on_state(StrictRootJump, False), None),
    "near regraft": (on_time_tree(NearRegraft, 0.0), "topology"),
    "near regraft, redrawn": (on_time_tree(NearRegraft, 1.0), "topology"),
    "near regraft, on the scaffold": (
        lambda model, name: on_scaffold(model, NearRegraft(name, model.state, 0.3)),
        None,
    ),
    "side tree regraft": (along_the_scaffold(NearRegraft), None),
    "side tree level": (along_the_scaffold(LevelRegraft), None),
    "age past side trees": (lambda model, name: on_scaffold(model, AgePastSideTrees(name, model.state, LENGTH)), None),
    "joint age slide past side trees": (
        lambda model, name: on_scaffold(model, JointAgeSlide(name, model.state, model.state.scaffold)),
        None,
    ),
    "scale past side trees": (scale_scaffold, None),
    "exchange at priors": (exchange_at_priors, None),
    "unscored exchange": (lambda model, name: [Exchange(name, model.state, model.state.tree)], None),
    "reattach": (on_state(Reattach), None),
    "redate": (on_state(Redate), None),
    "swap fossils": (swap_fossils, None),
    "skyline rates": (skyline_rates, "parameters"),
    "summed skyline rates": (summed_out("skyline rates"), "parameters"),
    "joint age slide": (on_state(JointAgeSlide), None),
    "arcsine age": (on_weak_branches(ArcsineAge), None),
    "clock deviations": (on_weak_branches(ScaleDeviations), None),
    "span hop": (on_state(SpanHop), None),
    "pull calibrated": (on_state(PullCalibrated), None),
    "all ages": (lambda model, name: [hamiltonian_ages(name, model)], None),
    "time warp": (on_state(TimeWarp), None),
    "joint age slide, quantile held": (on_state(JointAgeSlide, None, QUANTILE), None),
    "ages given histories": (given_histories("age, quantile held", "joint age slide, quantile held"), None),
    "parameters given histories": (given_histories("depth, quantile held"), "parameters"),
    "ages and rates": (ages_and_rates, None),
    "ages and rates given histories": (ages_and_rates_given_histories, None),
    "summed ages and rates": (summed_out("ages and rates"), None),
    "time scale given histories": (given_histories("time scale"), None),
    "logit age": (on_state(LogitAge), None),
    "summed joint age slide": (summed_out("joint age slide"), None),
    "attachments": (summed_out(), None),
    "summed ages": (summed_out("age, length held"), None),
    "summed stretch": (summed_out("stretch, quantile held", "age ratios, length held"), None),
    "summed parameters": (summed_out("depth, length held"), "parameters"),
    "summed time scale": (summed_out("time scale"), None),
    "level regraft": (lambda model, name: on_scaffold(model, LevelRegraft(name, model.state, 0.3)), None),
    "guided regraft": (guided_regraft, "topology"),
    "regraft of some clades": (at_clades, None),
    "recalled resolution": (recalled(RecalledResolution, False), None),
    "recalled resolution, with fossils": (recalled(RecalledResolution, True), None),
    "recalled regraft": (recalled(RecalledRegraft, False), None),
    "recalled regraft, with fossils": (recalled(RecalledRegraft, True), None),
    "focus": (focus, None),
    "tour": (tour, "topology"),
}
# What builds the moves, and how often they run at each node.
COMPANIONS = {
    "age": (on_state(Age, QUANTILE), 0.5),
    "topology": (on_time_tree(NearRegraft, 0.5), 1),
    "branches": (on_relaxed_clocks(BranchRedraw), 0.3),
    "parameters": (block(QUANTILE, False), 0.3),
}
# How often a move under test runs at each node, if not 4 times: some do much in one go, and some seldom apply.
TIMES = {
    "tour": 0.25,
    "at the root": 0.5,
    "guided regraft": 2,
    "exchange": 16,
    "level regraft": 8,
    "exchange past fossils": 32,
}
TIMES |= {"relaxed root jump": 8, "strict root jump": 10, "strict root jump, rate held": 16}
TIMES |= {"arcsine age": 12, "clock deviations": 1, "span hop": 0.5, "pull calibrated": 0.25, "time warp": 1}
TIMES |= {"strict root jump, two clocks": 32, "clade pace": 2, "root with its child": 32, "outgroup pace": 8}
TIMES |= {"joint age slide": 20, "logit age": 20, "unscored exchange": 16, "joint age slide past side trees": 40}
TIMES |= {name: 0.5 for name in MOVES if name.startswith(("summed", "attachments", "reattach", "side tree"))}
TIMES |= {name: 0.25 for name in MOVES if name.endswith("given histories")}
TIMES |= {name: 0.05 for name in MOVES if name.startswith(("recalled", "focus"))} | {"regraft of some clades": 2}
TIMES |= {name: 0.1 for name in MOVES if "ages and rates" in name}
TIMES |= {"all ages": 0.1, "redate": 8, "skyline rates": 0.2, "summed skyline rates": 0.05}
ALL_TOPOLOGIES_WITHOUT_ANCESTORS = ("exchange", "level regraft")  # these need no help where there are none


class DominatedBy:
    """A `cycle` for `Chain`, which keeps hold of the moves under test."""

    def __init__(self, name):
        self.name = name

    def __call__(self, analysis, model):
        build, needless = MOVES[self.name]
        state, nodes = model.state, np.arange(model.state.tree.size)
        if self.name in ALL_TOPOLOGIES_WITHOUT_ANCESTORS and not state.tree.allows_ancestors:
            needless = "topology"
        if needless == "topology" and not (model.constraints.is_scaffold.all() or self.name.startswith("near")):
            needless = None  # moves of the scaffold leave the unscored taxa where they are
        others = [
            (move, times)
            for job, (companion, times) in COMPANIONS.items()
            for move in (companion(model, job) if job != needless else ())
        ]
        built = build(model, TESTED)
        self.tested = [move if move.name else move.parts()[0] for move in built]
        tested = AtRandom(state, nodes, [(move, 1) for move in built])
        return Schedule(state, [(AtEach(state, nodes, others), 1), (tested, TIMES.get(self.name, 4) * len(nodes))])

    def keep_one_step(self, step):
        """Shrinks to nothing all but one of a block's steps: axis, walk or pCN."""
        for name in {"axis", "walk", "pcn"} - {step}:
            self.tested[0].tuning[f"{name}.size"][:] = 1e-9

    def make_efforts_uneven(self):
        """Tiny cases accept so much that a selective move would never learn to skip anything."""
        for move in self.tested:
            efforts = move.tuning["kinds.effort"]
            kinds = np.arange(len(efforts))
            # An exchange's kinds go by octaves of a length. A bias shows only if the effort has a trend along them.
            by_length = np.clip(3.0 ** ((kinds - 1) % 24 - 15), 0.03, 1)
            efforts[:] = by_length if isinstance(move, Exchange) else 0.4 ** (kinds % 3)
            if isinstance(move, LocalRegraft):  # so do its kinds after the first 24
                efforts[24:] = np.clip(3.0 ** (14 - kinds[24:] % 24), 0.03, 1)
