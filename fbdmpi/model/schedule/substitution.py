"""The moves of the partitions' own parameters."""

from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.moves.axes import PartitionLength
from fbdmpi.model.model import ClockGroup, Model
from fbdmpi.model.schedule.blocks import Steps, axes_of, block

SUBSTITUTION = "substitution"  # the name of the blocks that warm-up fits


def substitution_moves(model: Model, group: ClockGroup) -> Steps:
    clock, shares = group.clock, group.shares
    has_own_rates = len(shares.coordinate) + 1 == len(group.substitution)
    lengths_can_scale = clock.is_independent or len(clock.rate.coordinate) > 0
    steps = [] if lengths_can_scale else block("partition rates", model, axes_of([shares]), Hold.HOLD_VARIABLE, 1)
    weight = 0.3 if group.likelihoods else 3
    for index, parameters in enumerate(group.substitution):
        length = [PartitionLength(clock, shares, index)] if has_own_rates and lengths_can_scale else []
        steps += block(SUBSTITUTION, model, [*length, *axes_of(parameters)], Hold.HOLD_VARIABLE, weight)
    return steps
