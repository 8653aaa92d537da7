"""The moves of the partitions' own parameters, and of their relative rates."""

from collections import Counter

from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.moves.axes import Axis, ClockShare, PartitionLength
from fbdmpi.engine.moves.transfer import TransferShare
from fbdmpi.mcmc.schedule.blocks import FEW, costliest
from fbdmpi.models.model import ClockGroup, Model
from fbdmpi.models.partitions import BuiltPartition
from fbdmpi.models.steps import Steps

SUBSTITUTION = "substitution"  # the name of the blocks that warm-up fits
WEIGHT, PRIOR_ONLY_WEIGHT = 0.3, 3  # of a block; without a likelihood it costs little
# A factor for morphology, for what many partitions share and for their rates, which cost little beside a free topology.
BESIDE_TOPOLOGY = 4


def substitution_moves(model: Model) -> Steps:
    families: dict[object, list[ClockGroup]] = {}
    for group in model.groups:
        families.setdefault(group.family[0], []).append(group)
    return [step for groups in families.values() for step in _of_family(model, groups)]


def _of_family(model: Model, groups: list[ClockGroup]) -> Steps:
    """Of the clocks that have one rate.

    A partition's length moves best together with its substitution model, but that rescales the clocks and all the
    other shares. So only a few partitions do so, and the others trade shares in pairs.
    """
    shares, family, clocks = groups[0].shares, groups[0].family, {group.name: group.clock for group in groups}
    partitions = sorted((each for group in groups for each in group.partitions), key=lambda each: each.place)
    has_own_rates = len(shares.coordinate) + 1 == len(shares.value)
    lengths_can_scale = all(clock.is_independent for clock in family) or family[0].rate.is_free
    can_scale = has_own_rates and lengths_can_scale
    scaled = {each.place for each in costliest(partitions)} if can_scale else set()
    steps: Steps = []
    users = Counter(parameter for each in partitions for parameter in each.parameters.values())
    effort = 1 if model.constraints.fixes_scaffold else BESIDE_TOPOLOGY
    for each in partitions:
        seen = each.likelihood.tree if each.likelihood else None
        needs_length = each.place in scaled or (can_scale and each.model.scores_fossils)  # a coding's jump takes it
        length = PartitionLength(clocks[each.clock], shares, each.place, family, seen) if needs_length else None
        is_pivotal = each.model.scores_fossils or any(users[parameter] > FEW for parameter in each.moved)
        weight = WEIGHT * (effort if is_pivotal else 1) if each.likelihood else PRIOR_ONLY_WEIGHT
        steps += _of_partition(model, each, length, each.place in scaled, weight)
    free = [each for each in partitions if each.free_shares]
    free_shares = free[0].free_shares if free else None
    if free_shares and len(free) > len(scaled):
        steps.append((TransferShare("partition rates", model.state, free_shares), effort * (len(free) - len(scaled))))
    if free_shares and len(family) > FEW:
        own_clocks = [clocks[each.clock] for each in free]
        steps.append((TransferShare("clock share", model.state, free_shares, own_clocks), len(free)))
    elif len(family) > 1 and shares.is_free:
        for group in (group for group in groups if group.clock.is_relaxed):
            axis = ClockShare(group.clock, shares, group.places, family)
            steps += model.block("clock share", [axis], Hold.HOLD_VARIABLE, 1)
    return steps


def _of_partition(
    model: Model, partition: BuiltPartition, length: Axis | None, is_scaled: bool, weight: float
) -> Steps:
    axes = [*([length] if length and is_scaled else []), *model.axes(partition.moved)]
    steps = model.block(SUBSTITUTION, axes, Hold.HOLD_VARIABLE, weight)
    for move, _ in steps:
        move.survives_restart = True  # so do its parameters
    if partition.likelihood:
        moved = {key: each for key, each in partition.parameters.items() if each in partition.moved}
        steps += partition.model.moves(model.state, moved, length)
    return steps
