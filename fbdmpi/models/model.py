"""The posterior of an analysis, assembled from the parts of the engine."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fbdmpi import spec
from fbdmpi.engine.clocks.clock import Clock, Hold
from fbdmpi.engine.fence import Fence
from fbdmpi.engine.journal import Journal
from fbdmpi.engine.likelihood.histories import Histories
from fbdmpi.engine.likelihood.kernels import Kernels
from fbdmpi.engine.likelihood.likelihood import Likelihood
from fbdmpi.engine.likelihood.parsimony import Parsimony
from fbdmpi.engine.likelihood.pruning import Pruning
from fbdmpi.engine.likelihood.surrogate import Surrogate
from fbdmpi.engine.moves.axes import Axis, Together
from fbdmpi.engine.parameters import Parameter
from fbdmpi.engine.posterior import Posterior
from fbdmpi.engine.priors.ranges import FbdWithRanges
from fbdmpi.engine.priors.summed import MarginalFbd
from fbdmpi.engine.priors.ties import Tie
from fbdmpi.engine.priors.treeless import TreelessFbd
from fbdmpi.engine.random import Random
from fbdmpi.engine.ranks import ChainRanks
from fbdmpi.engine.reduction import Reduction
from fbdmpi.engine.state import State
from fbdmpi.engine.tree import TimeTree
from fbdmpi.models.clocks import CLOCKS
from fbdmpi.models.clocks.base import ClockModel, Guess
from fbdmpi.models.constraints import Constraints
from fbdmpi.models.guides import build_guides
from fbdmpi.models.likelihoods.histories import build_histories
from fbdmpi.models.parameters import Parameters
from fbdmpi.models.partitions import BuiltPartition, build_partitions, taxa_with_characters
from fbdmpi.models.steps import Steps, block
from fbdmpi.models.surrogates import other_partitions
from fbdmpi.models.trees import TREE_PRIORS, calibrations
from fbdmpi.models.trees.base import TreeModel
from fbdmpi.models.trees.between import Between
from fbdmpi.spec.evidence import PathSettings

POOL_WEIGHT = 0.3  # each locus holds the others in place, so where the data say little they must move as one


@dataclass(frozen=True)
class ClockGroup:
    """A clock with its partitions. The lists of parameters hold the free ones."""

    name: str
    model: ClockModel
    clock: Clock
    parameters: list[Parameter]
    family: list[Clock]  # all that have its rate, with itself
    shares: Parameter  # of all change, by partition of the family
    partitions: list[BuiltPartition]

    @property
    def places(self) -> list[int]:
        """Of its own partitions among the shares."""
        return [each.place for each in self.partitions]

    @property
    def per_unit_of_time(self) -> list[Parameter]:
        """The free parameters that must shrink as all ages grow, if its lengths are to keep their law."""
        return [each for each in self.model.per_unit_of_time(self.clock) if each.is_free]

    @property
    def likelihoods(self) -> list[Likelihood]:
        return [each.likelihood for each in self.partitions if each.likelihood]


@dataclass(frozen=True)
class Model:
    state: State
    constraints: Constraints
    parameters: Parameters
    tree_model: TreeModel
    tree_parameters: list[Parameter]
    groups: list[ClockGroup]
    guides: list[Parsimony]
    ties: list[Tie]
    ranks: ChainRanks  # those that share the chain
    histories: list[Histories]
    fence: Fence  # a part of the posterior only if the topology is free

    @cached_property
    def surrogates(self) -> list[Surrogate]:
        return [each for group in self.groups for each in group.likelihoods if isinstance(each, Surrogate)]

    def surrogate_error(self) -> float:
        """What the exact log likelihood has beyond the state's. The ranks of a chain must ask together at first."""
        return float(sum(each.error() for each in self.surrogates))

    @property
    def log_likelihood(self) -> float:
        """Exact, and not heated."""
        return float(self.state.log_likelihood + self.surrogate_error())

    @property
    def sums_attachments(self) -> bool:
        """Whether ages and rates can move with the attachments of unscored taxa summed out."""
        return isinstance(self.state.tree_prior, MarginalFbd) and not self.constraints.is_scaffold.all()

    @property
    def ranges(self) -> FbdWithRanges | TreelessFbd | None:
        """The tree prior, if the taxa are species with ranges."""
        return self.state.tree_prior if isinstance(self.state.tree_prior, FbdWithRanges | TreelessFbd) else None

    @property
    def is_treeless(self) -> bool:
        """Whether the tree is summed out, and only drawn for the samples."""
        return isinstance(self.state.tree_prior, TreelessFbd)

    @property
    def skylines(self) -> list[list[Parameter]]:
        return self.tree_model.skylines(self.parameters)

    def axes(self, parameters: Iterable[Parameter]) -> list[Axis]:
        return self.parameters.axes(parameters)

    def block(self, name: str, axes: list[Axis], hold: Hold, weight: float) -> Steps:
        return block(name, self.state, axes, hold, weight)

    def clock_moves(self) -> Steps:
        """Those that the clocks ask for, once a cycle. They leave the topology and the substitution models alone."""
        state, parameters = self.state, self.parameters
        return [step for each in self.groups for step in each.model.whole_tree_moves(state, each.clock, parameters)]

    def own_moves(self) -> Steps:
        """Those that the tree's prior and the other parameters ask for."""
        steps = self.tree_model.moves(self.state) + [build(self.state) for build in self.parameters.own_moves]
        for members in (members for members in self.parameters.pools.values() if len(members) > 1):
            steps += self.block("all loci", [Together(self.axes(members))], Hold.HOLD_QUANTILE, POOL_WEIGHT)
        return steps


def build_model(
    analysis: spec.Analysis,
    start: spec.TimeTree,
    rng: np.random.Generator,
    kernels: Kernels,
    guesses: Mapping[str, Guess] | None = None,
    ranks: ChainRanks | None = None,
) -> Model:
    ranks = ranks or ChainRanks()
    journal, random = Journal(), Random(rng.bit_generator)
    parameters = Parameters(journal, rng, has_data=not analysis.settings.prior_only)
    is_fossil = [not taxon.is_extant for taxon in analysis.taxa]
    tree_model = TREE_PRIORS.of(analysis.tree_prior)
    if isinstance(analysis.settings, PathSettings) and analysis.settings.other_tree:
        tree_model = Between(first=tree_model, second=TREE_PRIORS.of(analysis.settings.other_tree))
    localities = [locality.taxa for locality in analysis.localities]
    tree = TimeTree(journal, start.parent, start.age, is_fossil, tree_model.traits.sampled_ancestors, localities)
    constraints = Constraints(analysis, tree, tree_model.traits.needs_all_splits)
    ties = calibrations.ties(analysis, tree, constraints)
    with parameters.of("tree") as tree_parameters:
        tree_prior = tree_model.build(analysis, tree, constraints, parameters)
        age_priors = calibrations.build(analysis, tree, constraints, parameters, ties)
    scored = taxa_with_characters(analysis)
    characters = constraints.scaffold if len(scored) == constraints.is_scaffold.sum() else Reduction(tree, scored)
    built = {
        group.name: group
        for owner in dict.fromkeys(plan.owner("rate") for plan in analysis.clocks)
        for group in _family(analysis, owner, characters, random, parameters, kernels, guesses or {}, ranks)
    }
    groups = [built[plan.name] for plan in analysis.clocks]
    clocks, likelihoods = [group.clock for group in groups], [each for group in groups for each in group.likelihoods]
    parts = (each for group in groups for each in group.partitions)
    sequences = (each.likelihood for each in parts if not (each.model.scores_fossils or each.model.has_hidden_states))
    needy = {group.clock for group in groups if group.model.increments}
    histories = build_histories((each for each in sequences if isinstance(each, Pruning)), needy)
    likelihoods += histories
    fence = Fence(tree)
    of_tree = [age_priors, tree_prior, *([] if constraints.fixes_scaffold else [fence])]
    posterior = Posterior(tree, parameters.free, [*parameters.distributions(), *ties], of_tree, clocks, likelihoods)
    state = State(random, characters, constraints.placements, constraints.trackers, posterior)
    needs_guides = not (analysis.settings.prior_only or constraints.fixes_scaffold)
    guides = build_guides(other_partitions(analysis), constraints.scaffold, kernels, ranks) if needs_guides else []
    return Model(
        state, constraints, parameters, tree_model, tree_parameters, groups, guides, ties, ranks, histories, fence
    )


def _family(
    analysis: spec.Analysis,
    owner: str,
    characters: Reduction,
    random: Random,
    parameters: Parameters,
    kernels: Kernels,
    guesses: Mapping[str, Guess],
    ranks: ChainRanks,
) -> list[ClockGroup]:
    """The clocks that have the rate of `owner`. A shared parameter moves with the first that has it."""
    built = {}
    for plan in (plan for plan in analysis.clocks if plan.owner("rate") == owner):
        model = CLOCKS.of(plan.model)
        with parameters.of("clock", plan.name) as own:
            clock = model.build(plan, characters, random, parameters, guesses.get(plan.name, Guess()))
        built[plan.name] = model, clock, own
    clocks = {name: clock for name, (_, clock, _) in built.items()}
    shares, partitions = build_partitions(analysis, clocks, parameters, kernels, ranks)
    return [
        ClockGroup(name, *each, list(clocks.values()), shares, [one for one in partitions if one.clock == name])
        for name, each in built.items()
    ]
