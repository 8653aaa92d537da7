"""The `taxa` section: a table, or rows inline."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from fbdmpi.analysis import fields
from fbdmpi.analysis.fields import Section, choice, option


class TaxonRow(Section):
    age: fields.TipAge | None = option("A number or a prior. Age 0 is extant.")
    min_age: Annotated[fields.Number, Field(ge=0)] | None = option("With max_age, a uniform prior on the age.")
    max_age: Annotated[fields.Number, Field(ge=0)] | None = option("The oldest possible age.")
    status: Annotated[Literal["extant", "fossil"], choice()] | None = option(
        "extant or fossil. Needed for a range that starts at 0, and for a dated taxon with sequences."
    )
    clade: fields.Name | None = option("Where it belongs: a clade, a labelled node, a taxon or root.")
    placement: Annotated[Literal["crown", "stem", "total"], choice()] | None = option(
        "The part of that clade: crown, stem or, by default, total."
    )
    locality: fields.Name | None = option("The fossils of one locality share one age.")


class TableSection(Section):
    unsupported = ("ranges", "occurrences", "taxonomy")

    file: str = option("The table of taxa.", ...)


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
