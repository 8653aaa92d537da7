"""The substitution models and likelihoods of an analysis, as parts of the engine."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from fbdmpi.analysis import plain
from fbdmpi.engine.clocks.clock import Clock
from fbdmpi.engine.likelihood.kernels import Kernels
from fbdmpi.engine.likelihood.parsimony import Parsimony
from fbdmpi.engine.likelihood.partition import Partition
from fbdmpi.engine.likelihood.patterns import Observed, Patterns, RuledOut
from fbdmpi.engine.likelihood.process import LongChain, Nucleotides, Process, SiteRates
from fbdmpi.engine.parameters import Parameter
from fbdmpi.engine.tree import Topology
from fbdmpi.model.parameters import Parameters
from fbdmpi.model.patterns import Compressed

BASES = "ACGT"
FEW_ORDERED_STATES = 7
TYPICAL_EXCHANGEABILITIES = (1, 3, 1, 1, 3, 1)
# Parsimony's steps, as a guide to log-likelihoods: among many sites it is more often sure and wrong.
STEP_WEIGHTS = {True: 1.0, False: 0.4}  # by whether the characters are morphological


@dataclass(frozen=True)
class Substitution:
    """A partition's own parameters. Those that its model lacks are fixed."""

    shape: Parameter
    invariant: Parameter
    exchangeabilities: Parameter
    kappa: Parameter
    frequencies: Parameter


def shares(plans: list[plain.Partition], relative: bool, parameters: Parameters) -> tuple[Parameter, list[float]]:
    """The shares of all change among one clock's partitions, and the factors that turn them into rates."""
    sites = [len(plan.states) for plan in plans]
    if not relative or len(plans) == 1:
        return parameters.fixed(*[1.0] * len(plans)), [1.0] * len(plans)
    factors = [sum(sites) / count for count in sites]
    flat = plain.SimplexPrior((1.0,) * len(plans), is_fixed=False)
    return parameters.simplex([f"{plan.name}.rate" for plan in plans], flat, sites, factors), factors


def substitution(plan: plain.Partition, parameters: Parameters) -> Substitution:
    def scalar(name: str, prior: plain.Prior | None, typical: float, absent: float) -> Parameter:
        return parameters.scalar(f"{plan.name}.{name}", prior, typical) if prior else parameters.fixed(absent)

    def simplex(names: list[str], prior: plain.SimplexPrior | None, typical: list[int]) -> Parameter:
        prior = prior or plain.SimplexPrior((1 / len(names),) * len(names), is_fixed=True)
        return parameters.simplex([f"{plan.name}.{name}" for name in names], prior, typical)

    base_counts = [1 + np.count_nonzero(plan.cells == 1 << base) if plan.frequencies else 1 for base in range(4)]
    return Substitution(
        scalar("shape", plan.shape, 0.7, 1.0),
        scalar("invariant", plan.invariant, 0.2, 0.0),
        simplex([f"r_{a}{b}" for a, b in combinations(BASES, 2)], plan.exchangeabilities, [*TYPICAL_EXCHANGEABILITIES]),
        scalar("kappa", plan.kappa, 3.0, 1.0),
        simplex([f"pi_{base}" for base in BASES], plan.frequencies, [int(count) for count in base_counts]),
    )


def likelihood(
    plan: plain.Partition, data: Compressed, model: Substitution, rates: SiteRates, clock: Clock, kernels: Kernels
) -> Partition:
    tips = (len(clock.length) + 1) // 2
    processes: dict[tuple[int, bool], Process] = {}
    for kind in sorted({*data.corrections, *((group.states, group.ordered) for group in data.groups)}):
        if plan.model == "Mk":
            process = LongChain if kind[1] and kind[0] > FEW_ORDERED_STATES else Process
            processes[kind] = process(kernels, rates, 2 * tips, *mk_spectrum(*kind), kind in data.corrections)
        else:
            processes[kind] = Nucleotides(
                kernels, rates, 2 * tips, model.exchangeabilities, model.kappa, model.frequencies
            )
    patterns: list[Patterns] = [
        Observed(processes[group.states, group.ordered], tips, data.taxa, group.cells, group.counts)
        for group in data.groups
    ]
    for kind, correction in data.corrections.items():
        patterns.append(
            RuledOut(processes[kind], tips, data.taxa, correction.scored, correction.counts, correction.layers)
        )
    sites = np.count_nonzero(plan.cells[data.taxa], axis=1)
    return Partition(clock, data.taxa, sites, rates, processes.values(), patterns)


def mk_spectrum(states: int, ordered: bool) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The distinct non-zero eigenvalues of Mk's rate matrix, and the projectors onto their eigenspaces."""
    if not ordered:
        return np.array([-states / (states - 1)]), (np.eye(states) - 1 / states)[None]
    angles = np.pi * np.arange(1, states) / states
    vectors = np.sqrt(2 / states) * np.cos(np.outer(angles, np.arange(states) + 0.5))
    return (np.cos(angles) - 1) * states / (states - 1), vectors[:, :, None] * vectors[:, None, :]


def guides(plans: tuple[plain.Partition, ...], tree: Topology, kernels: Kernels) -> list[Parsimony]:
    found = []
    for is_morphology, weight in STEP_WEIGHTS.items():
        cells = [_varying(plan.cells) for plan in plans if (plan.model == "Mk") == is_morphology]
        if sum(block.size for block in cells):
            found.append(Parsimony(kernels, tree, np.hstack(cells), weight))
    return found


def _varying(cells: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return cells[:, np.bitwise_and.reduce(cells, axis=0, where=cells != 0) == 0]
