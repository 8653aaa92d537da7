"""The rows of the table, of a download from the Paleobiology Database, or of the analysis file itself."""

from dataclasses import replace
from pathlib import Path

from fbdmpi.analysis.names import name_key
from fbdmpi.analysis.priors.laws import support
from fbdmpi.analysis.priors.text import parse_number
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.schema.taxa import TableSection, TaxonRow
from fbdmpi.analysis.taxa.listing import Listing, age_between
from fbdmpi.errors import InputError
from fbdmpi.files import pbdb
from fbdmpi.files.document import Document
from fbdmpi.files.table import Table, read_table
from fbdmpi.files.text import named_path, some, suggestion, taxon_name

_APPEARANCES = ("lad_min", "lad_max", "fad_min", "fad_max")
_ROW_COLUMNS = frozenset(TaxonRow.model_fields)
_MEANS_ALIVE = {"extant": True, "is_extant": True, "extinct": False, "is_extinct": False, "is_fossil": False}  # a yes
_ANSWERS = dict.fromkeys(("yes", "y", "true", "t", "1"), True) | dict.fromkeys(("no", "n", "false", "f", "0"), False)
_TAXONOMY_KEYS = ("taxon", "name", "species", "genus", "family")


def read_listings(
    given: TableSection | dict[str, TaxonRow], document: Document, folder: Path, notes: list[str]
) -> list[Listing]:
    """One for each row, even where a name repeats."""
    if not isinstance(given, TableSection):
        places = {name: document.place(("taxa", name)) for name in given}
        return [Listing(taxon_name(name, places[name]), row, places[name]) for name, row in given.items()]
    table = read_table(named_path(folder, given.file), sheet=given.sheet)
    if pbdb.is_download(table):
        listings = _download_listings(table, notes)
    else:
        listings = _table_listings(table, given.ranges, notes)
    if given.ranges in ("first", "last"):
        listings = [_at_end(listing, given.ranges) for listing in listings]
    return _with_taxonomy(listings, named_path(folder, given.taxonomy)) if given.taxonomy else listings


def needs_ranges(table: Table) -> bool:
    return bool(_appearance_columns(table))


def _appearance_columns(table: Table) -> tuple[str, ...]:
    """From the youngest to the oldest."""
    return next((names for names in (_APPEARANCES, ("lad", "fad")) if set(names) <= set(table.columns)), ())


def _table_listings(table: Table, ranges: str | None, notes: list[str]) -> list[Listing]:
    appearances, has_bounds = _appearance_columns(table), {"min_age", "max_age"} <= set(table.columns)
    if not (appearances or has_bounds or "age" in table.columns):
        raise InputError(
            f"{table.source}: the table needs a column age, or min_age and max_age, or FAD and LAD, "
            f"but has {some(table.columns)}."
        )
    if appearances and has_bounds:
        raise InputError(f"{table.source}: the table has min_age and max_age, and FAD and LAD too. Rename one pair.")
    if appearances and ranges is None:
        raise Refusal(
            ("taxa",),
            f"FAD and LAD in {table.source} may bound one uncertain age, or be a species' duration. Say which with "
            f"`taxa: {{file: ..., ranges: uncertainty | first | last}}`: {TableSection.help('ranges')}",
        )
    used = {*_ROW_COLUMNS, *appearances, "taxon"} - ({"age"} if _ages_are_stages(table) else set())
    flag = next((name for name in table.columns if name in _MEANS_ALIVE and "status" not in table.columns), "")
    if unused := [name for name in table.columns if name not in used and name != flag]:
        hints = (suggestion(name, {"clade", "placement", "locality", "status"} - {*table.columns}) for name in unused)
        notes.append(f"{table.source}: these columns are not used: {some(unused, 40)}.{''.join(dict.fromkeys(hints))}")
    listings = []
    for line, given in table.rows:
        place, cells = f"{table.source}, line {line}", {name: given[name] for name in given if name in used}
        answer = given.get(flag, "").lower()
        if answer and answer not in _ANSWERS:
            cells["status"] = answer
        listing = Listing(taxon_name(cells["taxon"], place), _row(cells, place), place)
        if any(column in cells for column in appearances):
            listing = _with_appearances(listing, cells, appearances, ranges)
        listings.append(_with_answer(listing, flag, _ANSWERS[answer]) if answer in _ANSWERS else listing)
    return listings


def _with_answer(listing: Listing, column: str, answer: bool) -> Listing:
    """A yes or no may be about the species, and not about the row's specimen."""
    is_alive = answer == _MEANS_ALIVE[column]
    listing = listing.changed(status="extant" if is_alive else "fossil")
    if is_alive and support(listing.age())[0] > 0:
        raise InputError(
            f"{listing.place}: the column {column} says that {listing.name} is alive, but its age does not reach 0. "
            "Add a column status, with extant for the living species and fossil for a fossil of one."
        )
    return listing


def _ages_are_stages(table: Table) -> bool:
    """Beside the bounds, a column `age` often holds names such as Miocene."""
    has_bounds = _appearance_columns(table) or {"min_age", "max_age"} <= set(table.columns)
    return bool(has_bounds) and not any(letter.isdigit() for _, cells in table.rows for letter in cells.get("age", ""))


def _row(cells: dict[str, str], place: str) -> TaxonRow:
    try:
        return TaxonRow.read({column: cells[column] for column in cells if column in _ROW_COLUMNS})
    except Refusal as refusal:
        raise InputError(f"{place}, column {refusal.keys[0]}: {refusal}") from None


def _with_appearances(listing: Listing, cells: dict[str, str], columns: tuple[str, ...], ranges: str | None) -> Listing:
    ages = [_appearance(cells, column, listing) for column in columns]
    pairs = [(0, 1), (2, 3), (0, 2), (1, 3)] if len(ages) == 4 else [(0, 1)]
    for young, old in pairs:
        if ages[young] > ages[old]:
            raise InputError(
                f"{listing.place}: {listing.name} has {columns[young].upper()} {ages[young]:g} above "
                f"{columns[old].upper()} {ages[old]:g}. Ages count back from the present: swap them."
            )
    if listing.row.age:
        raise InputError(f"{listing.place}: {listing.name} has an age as well as FAD and LAD. Keep one or the other.")
    end = age_between(*(ages[2:] if ranges == "first" else ages[:2])) if len(ages) == 4 else None
    row = listing.row.model_copy(update={"min_age": ages[0], "max_age": ages[-1]})
    return replace(listing, row=row, end=None if ranges == "uncertainty" else end)


def _appearance(cells: dict[str, str], column: str, listing: Listing) -> float:
    place = f"{listing.place}, column {column.upper()}"
    if column not in cells:
        raise InputError(f"{place}: the cell of {listing.name} is empty. Give its age.")
    try:
        age = parse_number(cells[column])
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None
    if age < 0:
        raise InputError(f"{place}: ages count back from the present, so {age:g} cannot be one. Remove the sign.")
    return age


def _at_end(listing: Listing, ranges: str) -> Listing:
    age = listing.row.max_age if ranges == "first" else listing.row.min_age
    return listing if age is None or listing.end else replace(listing, end=age_between(age, age))


def _download_listings(table: Table, notes: list[str]) -> list[Listing]:
    """Users may add the columns that say where a fossil belongs."""
    found, cells_at, listings = pbdb.occurrences(table), dict(table.rows), []
    for each in found:
        place, cells = f"{table.source}, line {each.line}", cells_at[each.line]
        own = {column: cells[column] for column in ("clade", "placement", "locality") if column in cells}
        site = {"locality": f"collection {each.collection}"} if each.collection else {}
        row = _row(site | own | {"min_age": str(each.min_age), "max_age": str(each.max_age), "status": "fossil"}, place)
        lineage = tuple(dict.fromkeys(filter(None, (each.name, each.species, each.genus, *each.higher_taxa))))
        listings.append(Listing(each.name, row, place, lineage=lineage, number=each.number))
    left_out = len(table.rows) - len(found)
    notes.append(
        f"{table.source}: {len(found)} occurrences from the Paleobiology Database, by their accepted names. Each is a "
        "fossil with an age between min_ma and max_ma, which those of one collection share."
        + (f" {left_out} rows with no accepted name, or identified anew since, are left out." if left_out else "")
    )
    return listings


def _with_taxonomy(listings: list[Listing], path: Path) -> list[Listing]:
    """The narrowest name that the taxonomy holds counts: a taxon's own, its species', its genus', a higher one."""
    taxonomy = _read_taxonomy(path)

    def entry(listing: Listing) -> TaxonRow | None:
        words = listing.name.split("_")
        names = listing.lineage or (listing.name, "_".join(words[:2]), words[0])
        return next((taxonomy[key] for name in names if (key := name_key(name).lower()) in taxonomy), None)

    return [replace(listing, by_taxonomy=entry(listing)) for listing in listings]


def _read_taxonomy(path: Path) -> dict[str, TaxonRow]:
    table = read_table(path, [{key, "clade"} for key in _TAXONOMY_KEYS])
    taxonomy: dict[str, TaxonRow] = {}
    for line, cells in table.rows:
        place = f"{table.source}, line {line}"
        name = taxon_name(next((cells[key] for key in _TAXONOMY_KEYS if key in cells), ""), place)
        row = _row({column: cells[column] for column in ("clade", "placement") if column in cells}, place)
        if row.clade and taxonomy.setdefault(name_key(name).lower(), row) != row:
            raise InputError(f"{place}: an earlier row puts {name} elsewhere. Keep one.")
    return taxonomy
