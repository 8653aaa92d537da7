"""Which moves make up a cycle, and how often each runs.

A step is a move with its mean number of runs. Those weights bear on speed alone; docs/performance.md says how they
were chosen.
"""

from functools import partial

from fbdmpi.engine.moves.schedule import EulerTour, Schedule
from fbdmpi.mcmc.schedule.ages import ages_alone, ages_with_rates, time_between_shifts, tree_rates
from fbdmpi.mcmc.schedule.all_ages import all_ages
from fbdmpi.mcmc.schedule.blocks import has_many_clocks, node_cost, scaffold_size
from fbdmpi.mcmc.schedule.branches import (
    along_fixed_branches,
    at_each_node,
    clock_by_clock,
    far_regrafts,
    fossil_moves,
    fossil_rounds,
)
from fbdmpi.mcmc.schedule.histories import ages_given_histories, given_histories
from fbdmpi.mcmc.schedule.node_dating import calibrated_ages, clock_deviations, weak_ages
from fbdmpi.mcmc.schedule.ranges import fossils_of_species
from fbdmpi.mcmc.schedule.recall import recalled_clades
from fbdmpi.mcmc.schedule.roots import rerootings, root_jumps
from fbdmpi.mcmc.schedule.substitution import substitution_moves
from fbdmpi.mcmc.schedule.treeless import treeless_cycle
from fbdmpi.mcmc.schedule.unscored import attached, summed_ages_with_rates, summed_out, thrift
from fbdmpi.models.model import Model
from fbdmpi.models.steps import Steps
from fbdmpi.spec import Analysis

SMALL_TREE = 100  # nodes
LEAST_WARMUP, SCOUTING_WARMUP, MOST_WARMUP = 250, 500, 1000  # cycles. The second is the least that has all the scouts.
TREELESS_WARMUP = 100  # cycles, without scouts
# What a free topology may spend on the last two, in vector multiplications of one full likelihood times cycles.
SCOUTING_COST, WARMUP_COST = 4e9, 2e8
LEAST_SWEEPS, MOST_SWEEPS = 2, 50
SUMMED_SWEEPS = 4  # a factor on them, with the attachments summed out
SWEEPS_PER_COST = 0.0005  # gives the moves without a likelihood about a tenth of the time


def cycle(analysis: Analysis, model: Model) -> Schedule:
    if model.is_treeless:
        return treeless_cycle(analysis, model)
    state, is_fixed = model.state, model.constraints.fixes_scaffold
    fossils = Schedule(state, fossil_moves(model)), fossil_rounds(model)
    rates, ages = tree_rates(analysis, model), ages_alone(analysis, model)
    sweep = Schedule(state, rates + ages), sweeps_without_likelihood(model)
    between: Steps = [fossils] if model.sums_attachments else [sweep, fossils, sweep]
    tour: Steps = [(EulerTour(state, state.scaffold, at_each_node(model) + weak_ages(analysis, model)), 1)]
    return Schedule(
        state,
        [
            *(along_fixed_branches(model) if is_fixed else tour),
            *between,
            *fossils_of_species(analysis, model),
            *far_regrafts(model),
            *recalled_clades(model),
            *rerootings(model),
            *root_jumps(model),
            *_with_rates(analysis, model, tour if is_fixed else [], rates, ages),
            *time_between_shifts(model),
            *attached(analysis, model),
            *calibrated_ages(model),
            *([] if model.surrogates else all_ages(model)),
            *model.own_moves(),
            *substitution_moves(model),
            *between,
        ],
    )


def _with_rates(analysis: Analysis, model: Model, tour: Steps, rates: Steps, ages: Steps) -> Steps:
    """The moves that change lengths but no topology. Sequences make them costly, unless histories stand in."""
    summed = partial(summed_out, analysis, model, rates, ages, SUMMED_SWEEPS * sweeps_without_likelihood(model))
    if model.sums_attachments:
        whole_tree = summed(summed_ages_with_rates(analysis, model))
    else:
        whole_tree = ages_with_rates(analysis, model, 1)
    plain = [*tour, *clock_by_clock(model), *whole_tree, *clock_deviations(analysis, model), *model.clock_moves()]
    if not model.histories:
        return plain
    if model.sums_attachments:
        return given_histories(model, summed(ages_given_histories(analysis, model, thrift(model))), plain)
    return given_histories(model, ages_given_histories(analysis, model), plain)


def sweeps_without_likelihood(model: Model) -> float:
    """Of the moves without a likelihood. They pay for every clock, and among many those given histories do better."""
    cost_per_clock = node_cost(model) / max(len(model.groups), 1)
    least = 0 if model.histories and has_many_clocks(model) else LEAST_SWEEPS
    return min(max(cost_per_clock * SWEEPS_PER_COST, least), MOST_SWEEPS)


def cycles_per_sample(model: Model) -> int:
    """A small tree is nearly new after one cycle, and so are most splits of a free topology, which the ASDSF counts."""
    is_large_and_fixed = scaffold_size(model) >= SMALL_TREE and model.constraints.fixes_scaffold
    return 2 if is_large_and_fixed and not model.is_treeless else 1


def warmup_samples(model: Model) -> int:
    """At least. Where cycles are cheap, a free topology gets the most, which buys more and longer scouts."""
    if model.is_treeless:
        return TREELESS_WARMUP
    cost = max(node_cost(model) * scaffold_size(model), 1)
    cycles = max(LEAST_WARMUP, min(SCOUTING_COST / cost, SCOUTING_WARMUP), min(WARMUP_COST / cost, MOST_WARMUP))
    return int(LEAST_WARMUP if model.constraints.fixes_scaffold else cycles) // cycles_per_sample(model)
