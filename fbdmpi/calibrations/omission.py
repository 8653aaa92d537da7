"""The posterior without some calibrations, from a short chain.

It starts where the run ended, with the same characters and the same moves. So it needs little warm-up, and unlike
importance weights it reaches ages that the omitted calibrations kept the run away from.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import Analysis, TimeTree
from fbdmpi.calibrations import samples
from fbdmpi.calibrations.calibration import Calibration, without
from fbdmpi.model.chain import Chain
from fbdmpi.runs.stop import Stop
from fbdmpi.store.reader import Store

PAST_THE_FITS = 1000  # advances; the substitution models are at their posterior already


def last_state(store: Store, stop: Stop) -> Chain:
    """The first run's cold chain."""
    analysis, last = store.header.analysis, next(store.blocks(store.checkpoint.samples - 1))
    seed = np.random.SeedSequence(analysis.settings.seed, spawn_key=(samples.CONFLICT_STREAM,))
    chain = Chain(analysis, TimeTree(last.parent[0, -1].copy(), last.age[0, -1].copy()), seed)
    snapshot, fresh = store.checkpoint.state.chains[0].snapshot, chain.snapshot()
    if snapshot["position"].shape != fresh["position"].shape:  # another version's sampler wrote it
        samples.warm_up(chain, chain.warmup_samples, stop)
    elif all(name in snapshot and snapshot[name].shape == fresh[name].shape for name in fresh):
        chain.restore(snapshot)
    else:
        chain.move_to(np.asarray(snapshot["position"], float))
    return chain


def omitting(analysis: Analysis, omitted: Sequence[Calibration], start: Chain, number: int) -> Chain:
    """A chain at the state of `start`, whose calibrations are all that differs. `number` picks its random stream."""
    tree = start.sample().tree
    seed = np.random.SeedSequence(analysis.settings.seed, spawn_key=(samples.CONFLICT_STREAM, number))
    chain = Chain(without(analysis, omitted, float(tree.age.max())), tree, seed)
    known = dict(_arrays(start))
    for name, array in _arrays(chain):
        if name in known and known[name].shape == array.shape:
            array[:] = known[name]
    chain.restore({**chain.snapshot(), "advances": np.array([PAST_THE_FITS])})
    return chain


def _arrays(chain: Chain) -> Iterator[tuple[str, NDArray[Any]]]:
    """The state beside the tree. Omitting a hierarchical calibration changes which parameters there are."""
    model = chain.model
    for column, (parameter, _, _) in model.parameters.columns.items():
        yield column, np.asarray(parameter.coordinate)
    for group in model.groups:
        yield f"branches of {group.name}", np.asarray(group.clock.variable)
    for index, array in enumerate(reversed(model.parameters.latent)):  # those of the clocks come last
        yield f"latent {index}", np.asarray(array)
