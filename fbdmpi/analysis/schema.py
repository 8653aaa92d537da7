"""The analysis file: every option, once, with its help text."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from fbdmpi.analysis import fields
from fbdmpi.analysis.fields import Section, choice, option
from fbdmpi.analysis.plain import ClockModel, Coding, Settings


class TaxonRow(Section):
    unsupported = ("clade", "placement", "locality")

    age: fields.TipAge | None = option("A number or a prior. Age 0 is extant.")
    min_age: Annotated[fields.Number, Field(ge=0)] | None = option("With max_age, a uniform prior on the age.")
    max_age: Annotated[fields.Number, Field(ge=0)] | None = option("The oldest possible age.")
    status: Annotated[Literal["extant", "fossil"], choice()] | None = option(
        "extant or fossil. Needed for a range that starts at 0, and for a dated taxon with sequences."
    )


class TableSection(Section):
    unsupported = ("ranges", "occurrences", "taxonomy")

    file: str = option("The table of taxa.", ...)


class TimeSection(Section):
    unit: str = option("The unit of all ages, for labels.", "Ma")
    offset: fields.Number = option("The real age of age 0, for labels.", 0.0)


class PartitionSection(Section):
    file: str | None = option("One of the data files. Needed if there are several.")
    sites: fields.Sites = option("Its sites, in NEXUS notation or as CHARSET names.", "all")
    exclude_sites: fields.Sites | None = option("Sites to leave out.")
    model: fields.Model | None = option("JC, K80, F81, HKY, SYM, GTR or Mk, with +G and +I. GTR+G or Mk+G by default.")
    clock: str = option("A name under `clocks`. By default the `clock` section.", "")
    shape: fields.Positive | None = option("The gamma shape of +G. exponential(rate=1) by default.")
    invariant: fields.Proportion | None = option("The share of invariant sites of +I. uniform(0, 1) by default.")
    kappa: fields.Positive | None = option("K80 and HKY: the ratio of rates. beta_prime(1, 1) by default.")
    exchangeabilities: fields.Exchangeabilities | None = option(
        "SYM and GTR: dirichlet(...), equal, or values for AC, AG, AT, CG, CT and GT. Flat by default."
    )
    frequencies: fields.Frequencies | None = option(
        "F81, HKY and GTR: dirichlet(...), equal, empirical, or values for A, C, G and T. Flat by default."
    )
    coding: Annotated[Coding, choice()] = option("Mk: which characters could have been collected.", "variable")
    ordered: fields.Sites | None = option("Mk: the ordered sites, or all or none. By default the file's TYPESET.")
    states: fields.States | None = option("Mk: observed, or a number. By default the highest state code plus one.")


class EachCharset(PartitionSection):
    each: Annotated[Literal["charset"], choice()] = option("Makes a partition of each CHARSET.", ...)


class CladeSection(Section):
    taxa: fields.Names | None = option("Its taxa. The crown node is their common ancestor.")
    all_but: fields.Names | None = option("It holds every taxon but these.")
    mrca: fields.Names | None = option("It holds what descends from these taxa's ancestor in tree.topology.")
    monophyly: Annotated[Literal["strict", "extant", "none"], choice()] | None = option(
        "strict keeps every other taxon out, extant keeps other extant taxa out, and none only reports the age."
    )
    outside: fields.Names | None = option("Just the taxa to keep out, in place of monophyly.")
    age: fields.NodeAge | None = option("A calibration of the crown node.")
    stem_age: fields.NodeAge | None = option("A calibration of the crown node's parent.")


Shifts = Annotated[
    Annotated[fields.Ages, Tag("<shared>")] | Annotated[dict[str, fields.Ages], Tag("<each>")],
    Discriminator(lambda given: "<each>" if isinstance(given, dict) else "<shared>"),
]


class TreeSection(Section):
    unsupported = ("calibrations", "wait")

    prior: Annotated[Literal["fbd", "uniform"], choice("birth_death", "waiting_times")] = option("fbd or uniform.", ...)
    topology: str | None = option("A rooted tree that fixes the relations of its taxa. Polytomies are free.")
    start: str | None = option("A starting tree: the last one in the file.")
    root_age: fields.NodeAge | None = option("The age of the first split.")
    origin_age: fields.NodeAge | None = option("The age at which the first lineage starts.")
    diversification: fields.PositiveRates | None = option("Speciation minus extinction.")
    turnover: fields.Proportions | None = option("Extinction over speciation.")
    fossil_proportion: fields.Proportions | None = option("The fossil rate over its sum with extinction.")
    speciation: fields.PositiveRates | None = option("The rate of speciation.")
    extinction: fields.Rates | None = option("The rate of extinction.")
    fossil_rate: fields.Rates | None = option("The rate at which a lineage leaves sampled fossils.")
    extant_fraction: Annotated[fields.Number, Field(ge=0, le=1)] | None = option(
        "The share of living species that are sampled. With no extant taxon, 1 says that the group died out, "
        "and 0 that survivors were not looked for."
    )
    sampling: Annotated[Literal["random", "diversified"], choice()] = option("Of the extant taxa.", "random")
    cutoff: fields.Age | None = option("Fixes the cutoff of diversified sampling.")
    sampled_ancestors: bool = option("If false, sampling ends a lineage.", True)
    shifts: Shifts = option("The ages at which rates change, oldest first; or such a list for each rate.", [])
    horizons: dict[str, Annotated[fields.Number, Field(gt=0, lt=1)]] = option(
        "For each age, the probability that a lineage is sampled exactly then.", {}
    )


class ClockSection(Section):
    model: Annotated[ClockModel, choice("dirichlet_process")] = option(
        "strict, white_noise, lognormal, gamma or autocorrelated.", ...
    )
    rate: fields.Positive = option("Substitutions a site a unit of time, such as lognormal(mu=-7, sigma=1).", ...)
    variance: fields.Positive | None = option("The variance of a relaxed clock, such as exponential(mean=0.5).")
    log_variance: fields.Positive | None = option("lognormal: the variance of the log rate, in place of variance.")
    log_sd: fields.Positive | None = option("lognormal: the standard deviation of the log rate, in place of variance.")


class UntilSection(Section):
    ess: float = option("The effective sample size to reach.", Settings.until_ess, gt=0)
    asdsf: float = option("The largest average deviation of split frequencies.", Settings.until_asdsf, gt=0, le=1)


class McmcSection(Section):
    seed: int | None = option("The seed of all random numbers. Drawn at random by default.", ge=0, lt=2**63)
    runs: int = option("Independent runs.", Settings.runs, ge=1, le=1024)
    chains: int = option("A run's cold and heated chains.", Settings.chains, ge=1, le=1024)
    until: UntilSection = option("The stopping rule.", {}, validate_default=True)
    samples: int | None = option("A run's number of samples, in place of the stopping rule.", ge=1, le=10**9)
    max_time: fields.Duration | None = option("Stops this launch after a time such as 90s, 15m or 47h.")
    checkpoint_every: fields.Duration = option("The time between checkpoints.", Settings.checkpoint_every)
    prior_only: bool = option("Leaves out the likelihood.", Settings.prior_only)


def _is_table(given: object) -> bool:
    return not isinstance(given, dict) or any(key in given for key in ("file", *TableSection.unsupported))


Taxa = Annotated[
    Annotated[
        TableSection,
        BeforeValidator(lambda given: {"file": given} if isinstance(given, str) else given),
        Tag("<table>"),
    ]
    | Annotated[
        dict[
            str, Annotated[TaxonRow, BeforeValidator(lambda given: {"age": given} if isinstance(given, str) else given)]
        ],
        Tag("<inline>"),
    ],
    Discriminator(lambda given: "<table>" if _is_table(given) else "<inline>"),
]
Partitions = Annotated[
    Annotated[EachCharset, Tag("<each>")] | Annotated[dict[str, PartitionSection], Tag("<named>")],
    Discriminator(lambda given: "<each>" if isinstance(given, dict) and "each" in given else "<named>"),
]


class AnalysisFile(Section):
    unsupported = ("calibration_hyperprior",)

    data: fields.Paths = option("NEXUS or FASTA files, or patterns such as genes/*.fasta.", [])
    taxa: Taxa | None = option("The table of ages: a file, or rows inline. Without one, all taxa are extant.")
    unlisted_taxa: Annotated[Literal["extant", "drop"], choice()] | None = option(
        "extant or drop: what becomes of taxa that the table lacks."
    )
    drop_taxa: fields.Names = option("Taxa to leave out.", [])
    rename: dict[fields.Name, fields.Name] = option("New names for old ones, in every file.", {})
    time: TimeSection = option("Labels for ages.", {}, validate_default=True)
    exclude_sites: fields.Sites | None = option("Sites to leave out, if there is one data file.")
    partitions: Partitions = option("Groups of sites with a model each. By default one a file and data type.", {})
    partition_rates: Annotated[Literal["relative", "equal"], choice()] = option(
        "Whether the partitions of one clock have their own relative rates.", "relative"
    )
    clades: dict[str, CladeSection] = option("Named groups of taxa, to constrain, calibrate or report.", {})
    tree: TreeSection = option("The tree prior: `prior`, `root_age` and the prior's rates.", ...)
    clock: ClockSection | None = option("The clock of the characters: `model`, `rate` and, unless strict, `variance`.")
    clocks: dict[str, ClockSection] = option("Further clocks, which partitions name.", {})
    mcmc: McmcSection = option("How to sample. The command line overrides it.", {}, validate_default=True)
