"""The cycle of a chain under an umbrella, whose one job is to cross between modes of the ages and the tree's rates."""

from fbdmpi.engine.moves.branches import BranchRedraw
from fbdmpi.engine.moves.schedule import AtEach, Schedule
from fbdmpi.mcmc.schedule import cycle, sweeps_without_likelihood
from fbdmpi.mcmc.schedule.ages import ages_alone, time_scale_and_rates, tree_rates
from fbdmpi.mcmc.schedule.blocks import lengths_are_free
from fbdmpi.mcmc.schedule.branches import fossil_moves, scaffold_fossils
from fbdmpi.mcmc.schedule.ranges import fossils_of_species
from fbdmpi.models.model import Model
from fbdmpi.spec import Analysis

ROUNDS_PER_SWEEP = 8  # of the usual cycle, which then costs a little less than this one
SWEEPS, TIME_SCALE_WEIGHT, FOSSIL_REGRAFTS = 3, 0.25, 0.1  # in a round


def crossing_cycle(analysis: Analysis, model: Model) -> Schedule:
    """Where the ages can move without the sequences, it leaves their lengths and topology to the cold chain.

    The lengths of the fossils' branches follow the ages that they were drawn for, and would hold the chain in its mode.
    """
    state = model.state
    if state.largest is None or model.sums_attachments or model.surrogates or not lengths_are_free(model):
        return cycle(analysis, model)
    clocks = [group.clock for group in model.groups if group.clock.is_independent]
    redraws = [(BranchRedraw("fossil branch redraw", state, clock), 1) for clock in clocks]
    steps = [
        (Schedule(state, tree_rates(analysis, model) + ages_alone(analysis, model)), SWEEPS),
        (AtEach(state, scaffold_fossils(model), redraws), 1),
        *time_scale_and_rates(model, TIME_SCALE_WEIGHT),
        (Schedule(state, fossil_moves(model)), FOSSIL_REGRAFTS),
        *fossils_of_species(analysis, model),
    ]
    return Schedule(state, [(Schedule(state, steps), ROUNDS_PER_SWEEP * sweeps_without_likelihood(model))])
