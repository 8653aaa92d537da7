"""The `tree` section."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from fbdmpi.analysis import fields
from fbdmpi.analysis.fields import Section, choice, option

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
