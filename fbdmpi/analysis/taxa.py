"""The taxa of the data, the table and the topology, joined by name."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fbdmpi.analysis.ages import PRESENT, Listing
from fbdmpi.analysis.plain import Taxon
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.schema.file import AnalysisFile
from fbdmpi.errors import InputError
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.text import NOT_SUPPORTED, some, suggestion
from fbdmpi.files.trees import NewickTree

MOST_TAXA = 250_000
DROPPED = -1


@dataclass(frozen=True)
class Roster:
    taxa: tuple[Taxon, ...]
    index: dict[str, int]  # by the names in the files; DROPPED for those left out
    rows: dict[int, Listing] = field(default_factory=dict)  # by taxon, for those that the table lists

    def names_a_clade(self, taxon: int) -> bool:
        return taxon in self.rows and bool(self.rows[taxon].row.clade)

    def find(self, names: Iterable[str], keys: tuple[str, ...]) -> list[int]:
        """For names in the analysis file, which may be old or new."""
        found = []
        for position, name in enumerate(names):
            if name not in self.index:
                hint = " Write a list as [A, B]." if "," in name else suggestion(name, self.index)
                raise Refusal((*keys, position), f"there is no taxon {name} in the data, table or topology.{hint}")
            found.append(self.index[name])
        return found


def join_taxa(
    file: AnalysisFile, matrices: list[Matrix], listings: list[Listing], topology: NewickTree | None, notes: list[str]
) -> Roster:
    sources = [(matrix.source, matrix.taxa) for matrix in matrices]
    if topology:
        sources.append((topology.source, tuple(topology.label[tip] for tip in topology.tips())))
    listed = _listed(listings, file.rename)
    new_names = _new_names([name for _, names in sources for name in names] + [row.name for row in listings], file)
    origins = _origins(sources, listed, file.rename)
    everyone = Roster((), dict.fromkeys((*new_names, *origins), DROPPED))
    everyone.find(file.drop_taxa, ("drop_taxa",))
    dropped = {file.rename.get(name, name) for name in file.drop_taxa}
    names = [name for name in origins if name not in dropped]
    _refuse_twins(names, origins)
    in_files = {new_names[name] for _, names_in_file in sources for name in names_in_file}
    _note_misspellings([(source, {new_names[n] for n in own} - dropped) for source, own in sources], notes)
    names = _settle_unlisted(file, names, listed, in_files, notes)
    if not 2 <= len(names) <= MOST_TAXA:
        raise Refusal(
            ("taxa",),
            f"an analysis needs 2 to {MOST_TAXA:,} taxa, but the data, table and topology give {len(names)}.",
        )
    sequenced = {new_names[name] for matrix in matrices for name in _sequenced(matrix)}
    taxa = tuple(
        listed[name].taxon(name, name in sequenced) if name in listed else Taxon(name, PRESENT, True) for name in names
    )
    if moved := [t.name for t in taxa if t.is_extant and t.name in listed and listed[t.name].age() != PRESENT]:
        notes.append(f"These taxa have status extant, so their ages in the table are not used: {some(moved)}.")
    index = dict.fromkeys(origins, DROPPED) | {name: position for position, name in enumerate(names)}
    rows = {index[name]: listing for name, listing in listed.items() if index[name] != DROPPED}
    return Roster(taxa, index | {old: index[new] for old, new in new_names.items()}, rows)


def _sequenced(matrix: Matrix) -> list[str]:
    return [name for name, row in zip(matrix.taxa, matrix.cells, strict=True) if row.any(where=matrix.is_dna)]


def _new_names(names: list[str], file: AnalysisFile) -> dict[str, str]:
    new_names = {name: file.rename.get(name, name) for name in names}
    for old, new in file.rename.items():
        if old not in new_names:
            raise Refusal(("rename", old), f"no file has a taxon {old}.{suggestion(old, new_names)}")
        if not new or not new.isprintable():
            raise Refusal(("rename", old), "give a new name.")
        if file.rename.get(new, new) != new:
            raise Refusal(("rename", old), f"{new} is renamed as well. Give each old name its final name.")
    return new_names


def _listed(listings: list[Listing], rename: dict[str, str]) -> dict[str, Listing]:
    listed: dict[str, Listing] = {}
    for listing in listings:
        name = rename.get(listing.name, listing.name)
        if name in listed:
            raise InputError(
                f"{listing.place}: {name} already has a row ({listed[name].place}). "
                f"Keep one, or name them apart: several `occurrences` of a taxon are {NOT_SUPPORTED}."
            )
        listed[name] = listing
    return listed


def _origins(
    sources: list[tuple[str, tuple[str, ...]]], listed: dict[str, Listing], rename: dict[str, str]
) -> dict[str, str]:
    """Every taxon by its new name, with the first file that holds it."""
    origins: dict[str, str] = {}
    for source, names in sources:
        old_names: dict[str, str] = {}
        for old in names:
            new = rename.get(old, old)
            if old_names.setdefault(new, old) != old:
                raise Refusal(("rename",), f"{old_names[new]} and {old}, both in {source}, would both be named {new}.")
            origins.setdefault(new, source)
    return origins | {name: listing.place for name, listing in listed.items() if name not in origins}


def _refuse_twins(names: list[str], origins: dict[str, str]) -> None:
    """NEXUS ignores letter case, and such twins are nearly always one taxon."""
    seen: dict[str, str] = {}
    for name in names:
        twin = seen.setdefault(name.lower(), name)
        if twin != name:
            raise Refusal(
                ("rename",),
                f"{twin} ({origins[twin]}) and {name} ({origins[name]}) differ only in letter case. "
                f"Spell them alike, or join them with `rename: {{{name}: {twin}}}`.",
            )


def _settle_unlisted(
    file: AnalysisFile, names: list[str], listed: dict[str, Listing], in_files: set[str], notes: list[str]
) -> list[str]:
    if file.taxa is None:
        if file.unlisted_taxa == "drop":
            raise Refusal(("unlisted_taxa",), "with no table, every taxon would be dropped. Give one under `taxa`.")
        return names
    unlisted = [name for name in names if name not in listed]
    only_listed = [name for name in names if name not in in_files]
    misspelt = [
        f" Is {name} ({listed[name].place}) a misspelling of {other}?"
        for name, other in _near_misses(only_listed, unlisted)[:5]
    ]
    if unlisted and file.unlisted_taxa is None:
        raise Refusal(
            ("taxa",),
            f"the table lacks {some(unlisted)}. Add them, or say what they are with `unlisted_taxa: extant` "
            f"or `unlisted_taxa: drop`.{''.join(misspelt)}",
        )
    if only_listed and file.data:
        notes.append(f"These taxa of the table are in no other file: {some(only_listed)}.{''.join(misspelt)}")
    if unlisted and file.unlisted_taxa == "drop":
        notes.append(f"These taxa are dropped, since the table lacks them: {some(unlisted)}.")
        return [name for name in names if name in listed]
    return names


def _note_misspellings(sources: list[tuple[str, set[str]]], notes: list[str]) -> None:
    """A name that is spelt in two ways silently makes two taxa, each with part of the data."""
    seen: set[str] = set()
    for source, names in sources:
        for name, other in _near_misses(sorted(names - seen), sorted(seen - names))[:5] if names - seen else ():
            notes.append(f"{source}: is {name} a misspelling of {other}? They count as two taxa; `rename` joins them.")
        seen |= names


def _near_misses(names: list[str], others: list[str]) -> list[tuple[str, str]]:
    """Pairs that one slip of the keyboard could explain. Short names and numbered series are too often alike."""

    def shortened(name: str) -> list[str]:
        cuts = [cut for cut in range(len(name)) if not name[cut].isdigit()]
        return [name.lower(), *((name[:cut] + name[cut + 1 :]).lower() for cut in cuts)] if 4 < len(name) < 200 else []

    by_variant = {variant: other for other in others for variant in shortened(other)}
    return list({name: by_variant[key] for name in names for key in shortened(name) if key in by_variant}.items())
