"""The ages of taxa, from the table or from inline rows."""

from dataclasses import dataclass
from pathlib import Path

from fbdmpi.analysis.domains import TIP_AGE
from fbdmpi.analysis.plain import Prior, Taxon
from fbdmpi.analysis.prior_text import format_prior
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.schema.taxa import TableSection, TaxonRow
from fbdmpi.errors import InputError
from fbdmpi.files.document import Document
from fbdmpi.files.table import Table, read_table
from fbdmpi.files.text import NOT_SUPPORTED, some, taxon_name

PRESENT = TIP_AGE.cut(Prior("fixed", (0.0,)))


@dataclass(frozen=True)
class Listing:
    """A taxon's row, and where it stands."""

    name: str
    row: TaxonRow
    place: str

    def taxon(self, name: str, has_sequences: bool) -> Taxon:
        age, status = self.age(), self.row.status
        if age == PRESENT and status == "fossil":
            raise InputError(f"{self.place}: a fossil cannot be fixed at age 0. Give it an age above 0, or a range.")
        if age == PRESENT or status == "extant":
            return Taxon(name, PRESENT, is_extant=True)
        starts_at_zero = age.family == "uniform" and age.arguments[0] <= 0
        if status is None and (starts_at_zero or has_sequences):
            doubt = "its range starts at 0" if starts_at_zero else "it has sequences"
            raise InputError(
                f"{self.place}: is {name} alive? Its age is {format_prior(age)}, but {doubt}. "
                "Give it a `status`, extant or fossil, in a column of that name."
            )
        return Taxon(name, age, is_extant=False)

    def age(self) -> Prior:
        age, low, high = self.row.age, self.row.min_age, self.row.max_age
        if low is None and high is None and (age or self.row.status == "extant"):
            return age or PRESENT
        if age or low is None or high is None:
            raise InputError(
                f"{self.place}: {self.name} needs either age, or both min_age and max_age. Age 0 is extant."
            )
        if low > high:
            raise InputError(
                f"{self.place}: {self.name} has min_age {low:g} above max_age {high:g}. "
                "Ages count back from the present: swap them."
            )
        return age_between(low, high)


def age_between(low: float, high: float) -> Prior:
    return TIP_AGE.cut(Prior("fixed", (low,)) if low == high else Prior("uniform", (low, high)))


def read_listings(
    given: TableSection | dict[str, TaxonRow], document: Document, folder: Path, notes: list[str]
) -> list[Listing]:
    if isinstance(given, TableSection):
        return _table_listings(read_table(folder / given.file), notes)
    places = {name: document.place(("taxa", name)) for name in given}
    return [Listing(taxon_name(name, places[name]), row, places[name]) for name, row in given.items()]


def _table_listings(table: Table, notes: list[str]) -> list[Listing]:
    columns = set(table.columns)
    if not ("age" in columns or {"min_age", "max_age"} <= columns):
        ranges = f" FAD and LAD columns (`ranges`) are {NOT_SUPPORTED}." if columns & {"fad", "lad"} else ""
        raise InputError(
            f"{table.source}: the table needs a column age, or min_age and max_age, "
            f"but has {some(table.columns)}.{ranges}"
        )
    known = {*TaxonRow.model_fields, *TaxonRow.unsupported}
    if unused := [column for column in table.columns if column not in (*known, "taxon")]:
        notes.append(f"{table.source}: these columns are not used: {some(unused, 40)}.")
    listings = []
    for line, cells in table.rows:
        place = f"{table.source}, line {line}"
        try:
            row = TaxonRow.read({column: cell for column, cell in cells.items() if column in known})
        except Refusal as refusal:
            raise InputError(f"{place}, column {refusal.keys[0]}: {refusal}") from None
        listings.append(Listing(taxon_name(cells.get("taxon", ""), place), row, place))
    return listings
