"""One Markov chain. It knows nothing of MPI, HDF5 or YAML."""

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain import Analysis, TimeTree
from fbdmpi.model.sample import Sample


class Chain:
    columns: list[str]  # of the log, without `state`
    may_be_constant: frozenset[str]  # columns that a correct sampler can leave at one value in every run
    warmup_samples: int  # the first this many calls of `advance` should tune
    cycles_per_sample: int  # the spacing of the log's `state` column
    heat: float  # the power on the likelihood; 1 is cold. May be set between calls.
    log_likelihood: float  # not heated; 0 without data or with prior_only
    proposals: int  # made so far

    def __init__(self, analysis: Analysis, start: TimeTree, seed: np.random.SeedSequence) -> None:
        """Raises InputError if the start has no posterior density."""

    def advance(self, tune: bool) -> None:
        """Run to the next sample, then recompute everything from scratch; RuntimeError on a mismatch."""

    def sample(self) -> Sample: ...

    def position(self) -> NDArray[np.float64]:
        """The state, without heat, tuning or random stream: what two chains exchange in a swap."""

    def move_to(self, position: NDArray[np.float64]) -> None: ...

    def snapshot(self) -> dict[str, NDArray[np.generic]]:
        """Everything but the heat that an exact resume needs."""

    def restore(self, snapshot: dict[str, NDArray[np.generic]]) -> None: ...

    def acceptance(self) -> dict[str, tuple[int, int]]:
        """Proposals made and accepted, by move."""


def memory_need(analysis: Analysis) -> int:
    """Bytes that one chain's arrays take, found without allocating them."""


def vector_path() -> str:
    """The kernels in use on this processor: avx512, avx2 or portable."""
