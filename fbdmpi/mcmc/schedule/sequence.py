"""The moves that run under surrogate likelihoods, between two exact decisions.

That sequence must be reversible as a whole. So it holds only moves that are reversible on their own, in schedules that
can run backwards. Whatever else the usual steps bring is left to the usual cycle.
"""

from fbdmpi.engine.averaging import DrawGrouping, ScaleGroup
from fbdmpi.engine.clocks.averaged import OtherLaw
from fbdmpi.engine.clocks.paced import ScaleAges
from fbdmpi.engine.moves.ages import Age, JointAgeSlide, LogitAge
from fbdmpi.engine.moves.branches import BranchRedraw, BranchStep, ShareLength
from fbdmpi.engine.moves.exchange import Exchange
from fbdmpi.engine.moves.hamiltonian_ages import HamiltonianAges
from fbdmpi.engine.moves.move import Move
from fbdmpi.engine.moves.multivariate import AdaptiveMultivariate
from fbdmpi.engine.moves.rate_categories import CategoryRate, Reseat
from fbdmpi.engine.moves.regraft import GuidedRegraft, LevelRegraft, NearRegraft
from fbdmpi.engine.moves.schedule import AtEach, AtRandom, EulerTour, Schedule
from fbdmpi.engine.moves.stretch import Stretch
from fbdmpi.engine.moves.tied_ages import ScaleTied, TiedAge
from fbdmpi.engine.moves.transfer import TransferShare
from fbdmpi.engine.moves.weak_branches import ArcsineAge, ScaleDeviations
from fbdmpi.mcmc.schedule.ages import ages_alone, ages_with_rates
from fbdmpi.mcmc.schedule.all_ages import all_ages
from fbdmpi.mcmc.schedule.branches import at_each_node, clock_by_clock, far_regrafts, fossil_moves, fossil_rounds
from fbdmpi.mcmc.schedule.node_dating import clock_deviations, weak_ages
from fbdmpi.mcmc.schedule.substitution import substitution_moves
from fbdmpi.models.model import Model
from fbdmpi.models.surrogates import other_partitions
from fbdmpi.spec import Analysis

REVERSIBLE_SCHEDULES = (Schedule, AtEach, AtRandom, EulerTour)
REVERSIBLE_MOVES = (
    *(Age, JointAgeSlide, LogitAge, ArcsineAge, Stretch, ScaleAges, TiedAge, ScaleTied),
    *(AdaptiveMultivariate, TransferShare, HamiltonianAges),
    *(BranchStep, BranchRedraw, ShareLength, ScaleDeviations, CategoryRate, Reseat),
    *(DrawGrouping, ScaleGroup, OtherLaw),
)
# The way back also puts each child on its old side, on which the order of a tour depends.
REVERSIBLE_REGRAFTS = (NearRegraft, LevelRegraft, GuidedRegraft, Exchange)
SUBSTITUTION_ROUNDS = 3  # where none of them needs a real likelihood


def sequence(analysis: Analysis, model: Model) -> Schedule:
    state = model.state
    whole = Schedule(
        state,
        [
            (EulerTour(state, state.scaffold, at_each_node(model) + weak_ages(analysis, model)), 1),
            *clock_by_clock(model),
            *ages_alone(analysis, model),
            (Schedule(state, fossil_moves(model)), fossil_rounds(model)),
            *far_regrafts(model),
            *ages_with_rates(analysis, model, 1),
            *clock_deviations(analysis, model),
            *all_ages(model),
            *model.clock_moves(),
            *model.own_moves(),
            (Schedule(state, substitution_moves(model)), 1 if other_partitions(analysis) else SUBSTITUTION_ROUNDS),
        ],
    )
    wanted = (*REVERSIBLE_MOVES, *(REVERSIBLE_REGRAFTS if _regrafts_change_lengths(model) else ()))

    def is_kept(move: Move) -> bool:
        if type(move) in REVERSIBLE_SCHEDULES:
            assert isinstance(move, Schedule)
            move.keep_only(is_kept)
            return bool(move.parts())
        return type(move) in wanted

    whole.keep_only(is_kept)
    return whole


def _regrafts_change_lengths(model: Model) -> bool:
    """Under a strict or independent clock, a fossil that joins a branch leaves its length as it is."""
    clocks = {surrogate.clock for surrogate in model.surrogates}
    return any(each.model.rates_vary and not each.clock.is_independent for each in model.groups if each.clock in clocks)
