"""An analysis as plain, validated data: every default filled in, every name turned into an index.

Taxa are indices into `Analysis.taxa`. Ages count back from the present.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Family = Literal[
    "fixed",  # (value)
    "uniform",  # (minimum, maximum)
    "beta",  # (a, b)
    "beta_prime",  # (a, b): x / (1 + x) is beta
    "gamma",  # (shape, rate); an exponential has shape 1
    "lognormal",  # (mu, sigma)
    "normal",  # (mean, sd)
    "soft_uniform",  # (minimum, maximum)
    "soft_minimum",  # (minimum)
    "soft_maximum",  # (maximum)
]
Coding = Literal["all", "variable", "informative", "variable_mrbayes", "informative_mrbayes"]
ClockModel = Literal["strict", "white_noise", "lognormal", "gamma", "autocorrelated"]


@dataclass(frozen=True)
class Prior:
    """The law of `offset + X`, cut to [lower, upper]. The cut includes the quantity's own domain."""

    family: Family
    arguments: tuple[float, ...]
    offset: float = 0.0
    lower: float = -math.inf
    upper: float = math.inf

    @property
    def is_fixed(self) -> bool:
        return self.family == "fixed"


@dataclass(frozen=True)
class SimplexPrior:
    """Proportions that sum to one: fixed at `values`, or Dirichlet with `values` as concentrations."""

    values: tuple[float, ...]
    is_fixed: bool


@dataclass(frozen=True)
class Taxon:
    name: str
    age: Prior  # fixed at 0 if extant; above 0 if not
    is_extant: bool


@dataclass(frozen=True, eq=False)
class Partition:
    """Included sites only: excluded ones and those that the coding rules out are gone."""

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


@dataclass(frozen=True)
class Clock:
    name: str  # "" for the `clock` section
    model: ClockModel
    rate: Prior
    variance: Prior | None  # None if strict
    variance_scale: Literal["variance", "log_variance", "log_sd"] = "variance"  # what that prior is on


@dataclass(frozen=True)
class Clade:
    """A named common ancestor, whose age is logged and may be calibrated."""

    name: str
    taxa: tuple[int, ...]
    age: Prior | None = None
    stem_age: Prior | None = None


@dataclass(frozen=True, eq=False)
class Constraint:
    """No taxon of `outside` descends from the common ancestor of `inside`. The others are free."""

    label: str  # for messages, such as "clade Ursinae" or "the node of backbone.tre that joins A and B"
    inside: NDArray[np.int32]  # sorted; at least two
    outside: NDArray[np.int32]  # sorted; at least one


@dataclass(frozen=True)
class Skyline:
    """A rate that is constant between shifts."""

    name: str  # diversification, turnover, fossil_proportion; or speciation, extinction, fossil_rate
    shifts: tuple[float, ...]  # oldest first
    priors: tuple[Prior, ...]  # oldest first; one more than the shifts


@dataclass(frozen=True)
class FossilizedBirthDeath:
    rates: tuple[Skyline, Skyline, Skyline]  # one of the two triples, in the order given at `Skyline.name`
    extant_fraction: float
    diversified: bool
    cutoff: float | None  # if fixed: no split, fossil, shift or horizon is younger
    sampled_ancestors: bool
    horizons: tuple[tuple[float, float], ...]  # (age, probability), oldest first


@dataclass(frozen=True, eq=False)
class TimeTree:
    """A binary tree. Node i < n is taxon i, nodes n to 2n - 2 are internal, and the root's parent is -1.

    A parent is older than its children, except that a sampled ancestor is a tip of exactly its parent's age.
    """

    parent: NDArray[np.int32]
    age: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class GivenTree:
    """A user's tree: it may have polytomies and lack taxa. Parents come before their children."""

    source: str  # the file's name, for messages
    parent: NDArray[np.int32]  # -1 for the root
    taxon: NDArray[np.int32]  # -1 for an internal node
    length: NDArray[np.float64]  # NaN where the file has none


@dataclass(frozen=True)
class Settings:
    """The `mcmc` section, after the command line's overrides."""

    seed: int | None = None
    runs: int = 2
    chains: int = 1
    until_ess: float = 200.0
    until_asdsf: float = 0.01
    samples: int | None = None
    max_time: float | None = None  # seconds
    checkpoint_every: float = 60.0  # seconds
    prior_only: bool = False


@dataclass(frozen=True, eq=False)
class Analysis:
    source: str  # the analysis file as the user named it, for messages
    taxa: tuple[Taxon, ...]
    partitions: tuple[Partition, ...]
    relative_rates: bool
    clocks: tuple[Clock, ...]  # those that partitions use; the `clock` section first
    clades: tuple[Clade, ...]  # labelled nodes of the topology too
    constraints: tuple[Constraint, ...]  # from monophyly and from the topology
    fbd: FossilizedBirthDeath | None  # None for the uniform prior
    root_age: Prior | None  # exactly one of these two is given
    origin_age: Prior | None
    start: GivenTree | None
    time_unit: str
    time_offset: float
    settings: Settings
    notes: tuple[str, ...]  # what users should be told: characters left out, columns unused
