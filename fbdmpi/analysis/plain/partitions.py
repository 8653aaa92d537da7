"""Characters and their models."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis.plain.priors import Prior, SimplexPrior

Coding = Literal["all", "variable", "informative", "variable_mrbayes", "informative_mrbayes"]


@dataclass(frozen=True, eq=False)
class Partition:
    """Included sites only: excluded ones and those that the coding rules out are gone.

    All partitions have rows for the same first taxa. Later taxa have no characters, and may be very many.
    """

    name: str
    cells: NDArray[np.uint32]  # [taxon, site]: bit s is set if state s fits (ACGT for DNA); 0 if missing
    states: NDArray[np.int32]  # [site]: its number of states
    ordered: NDArray[np.bool_]  # [site]
    model: Literal["JC", "K80", "F81", "HKY", "SYM", "GTR", "Mk"]
    coding: Coding  # "all" for DNA
    categories: int  # 1 without +G
    clock: str  # a name in `Analysis.clocks`
    shape: Prior | None = None  # +G
    invariant: Prior | None = None  # +I
    kappa: Prior | None = None  # K80, HKY
    exchangeabilities: SimplexPrior | None = None  # SYM, GTR: AC AG AT CG CT GT
    frequencies: SimplexPrior | None = None  # F81, HKY, GTR: A C G T
