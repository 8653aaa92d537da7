"""The names that people give to the columns of a table of fossils."""

import re

_AGES = {
    "age": "ma mya",
    "min_age": "min minimum minimum_age age_min minage youngest youngest_age",
    "max_age": "max maximum maximum_age age_max maxage oldest oldest_age",
    "fad": "first_appearance first_appearance_datum first_occurrence",
    "lad": "last_appearance last_appearance_datum last_occurrence",
    "fad_min": "min_fad firstapp_min",
    "fad_max": "max_fad firstapp_max",
    "lad_min": "min_lad lastapp_min",
    "lad_max": "max_lad lastapp_max",
}
_ALIASES = {alias: name for name, aliases in _AGES.items() for alias in (name, *aliases.split())}
_MILLIONS = re.compile(r"_(in_)?(ma|mya|myr|my)$")
DOWNLOAD_COLUMNS = frozenset({"accepted_name", "accepted_rank", "max_ma", "min_ma"})  # of the Paleobiology Database

AGE_COLUMNS = frozenset({*_AGES, "min_ma", "max_ma", "fossil_age"})
USED_COLUMNS = frozenset({*_AGES, "taxon", "status", "clade", "placement", "locality"})
NAME_COLUMNS = (
    *("taxon", "taxon_name", "taxa", "tip", "tip_label", "otu"),
    *("name", "species", "species_name", "fossil", "fossil_name", "fossil_taxon", "specimen", "label", "genus"),
)


def column_names(header: list[str]) -> list[str]:
    """In lower case, with underscores, and with one name for each kind of age. A download keeps its own."""
    names = [
        re.sub(r"[\s._()\[\]-]+", "_", re.sub(r"(?<=[a-z])(?=Age|M[ai])", "_", cell.strip("#\ufeff")).lower()).strip(
            "_"
        )
        for cell in header
    ]
    if DOWNLOAD_COLUMNS.issubset(names):
        return names
    names = [_ALIASES.get(_MILLIONS.sub("", name), name) for name in names]
    has_row_names = names[:1] == [""] and (USED_COLUMNS - {"taxon"}).issuperset(names[1:])  # as R writes them
    return ["taxon", *names[1:]] if has_row_names and len(names) > 1 else names


def lists_taxa(columns: list[str]) -> bool:
    """Whether a line is the header of a table of taxa and their ages."""
    return DOWNLOAD_COLUMNS.issubset(columns) or not (
        set(NAME_COLUMNS).isdisjoint(columns) or AGE_COLUMNS.isdisjoint(columns)
    )
