"""The taxa of the data, the table and the topology, joined by name."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from fbdmpi.analysis.names import Spellings, near_misses, with_suffixes
from fbdmpi.analysis.plain import Taxon
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.schema.file import AnalysisFile
from fbdmpi.analysis.schema.taxa import TableSection
from fbdmpi.analysis.taxa.listing import PRESENT, Listing
from fbdmpi.analysis.taxa.occurrences import Elsewhere, one_row_each
from fbdmpi.errors import InputError
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.text import some, suggestion
from fbdmpi.files.trees import NewickTree

MOST_TAXA = 250_000
FEW_TAXA = 5
DROPPED = -1


Sources = list[tuple[str, tuple[str, ...]]]  # files, each with its names


@dataclass(frozen=True)
class Roster:
    taxa: tuple[Taxon, ...]
    index: dict[str, int]  # by the names in the files, and by new ones; DROPPED for those left out
    rows: dict[int, Listing]  # by taxon, for those that the table lists
    final: Callable[[str], str]  # the name that any spelling of a name comes to
    in_data: frozenset[int] = frozenset()  # the taxa of the matrices

    def look_up(self, name: str) -> int | None:
        return self.index.get(name, self.index.get(self.final(name)))

    def look_up_any_case(self, name: str) -> int | None:
        return found if (found := self.look_up(name)) is not None else self._by_lower_case.get(name.lower())

    @cached_property
    def _by_lower_case(self) -> dict[str, int]:
        return {name.lower(): taxon for name, taxon in sorted(self.index.items(), key=lambda item: item[1])}

    def names_a_clade(self, taxon: int) -> bool:
        return taxon in self.rows and bool(self.rows[taxon].row.clade)

    def find(self, names: Iterable[str], keys: tuple[str, ...]) -> list[int]:
        """For names in the analysis file, which may be old or new."""
        found = []
        for position, name in enumerate(names):
            if (taxon := self.look_up(name)) is None:
                hint = " Write a list as [A, B]." if "," in name else suggestion(name, self.index)
                raise Refusal((*keys, position), f"there is no taxon {name} in the data, table or topology.{hint}")
            found.append(taxon)
        return found


def join_taxa(
    file: AnalysisFile, matrices: list[Matrix], listings: list[Listing], topology: NewickTree | None, notes: list[str]
) -> Roster:
    sources = [(matrix.source, matrix.taxa) for matrix in matrices]
    if topology:
        sources.append((topology.source, tuple(topology.label[tip] for tip in topology.tips())))
    final = _final_names(sources, listings, file.rename)
    origins = _origins(sources, final)
    labels = topology.label if topology else []
    others = Elsewhere(
        taxa=set(origins),
        sequenced={final(name) for matrix in matrices for name in matrix.sequenced},
        in_topology={final(name) for name in sources[-1][1]} if topology else set(),
        dropped={final(name) for name in file.drop_taxa},
        clades={name.lower() for name in (*file.clades, *labels)},
    )
    table = file.taxa if isinstance(file.taxa, TableSection) else TableSection.read({"file": "taxa"})
    listed = one_row_each(listings, table, final, others, notes)
    origins |= {name: listing.place for name, listing in listed.items() if name not in origins}
    left_out = dict.fromkeys(origins, DROPPED)
    Roster((), left_out, {}, final).find(file.drop_taxa, ("drop_taxa",))
    dropped = others.dropped | {name for name, listing in listed.items() if final(listing.name) in others.dropped}
    names = [name for name in origins if name not in dropped]
    _refuse_twins(names, origins)
    _note_misspellings([(source, set(map(final, own)) - others.dropped) for source, own in sources], notes)
    names = _settle_unlisted(file, names, listed, others, notes)
    if not 2 <= len(names) <= MOST_TAXA:
        raise Refusal(
            ("taxa",),
            f"an analysis needs 2 to {MOST_TAXA:,} taxa, but the data, table and topology give {len(names)}.",
        )
    taxa = tuple(
        listed[name].taxon(name, name in others.sequenced) if name in listed else Taxon(name, PRESENT, True)
        for name in names
    )
    _note_the_living(taxa, listed, others, notes)
    index = left_out | {name: position for position, name in enumerate(names)}
    rows = {index[name]: listing for name, listing in listed.items() if index[name] != DROPPED}
    spelt = (*(name for _, own in sources for name in own), *(listing.name for listing in listings))
    in_data = frozenset(index[final(name)] for matrix in matrices for name in matrix.taxa) - {DROPPED}
    return Roster(taxa, index | {name: index[final(name)] for name in spelt}, rows, final, in_data)


def _note_the_living(taxa: tuple[Taxon, ...], listed: dict[str, Listing], others: Elsewhere, notes: list[str]) -> None:
    living = [taxon.name for taxon in taxa if taxon.is_extant]
    if moved := [name for name in living if name in listed and listed[name].age() != PRESENT]:
        notes.append(f"These taxa have status extant, so their ages in the table are not used: {some(moved)}.")
    only = listed.get(living[0]) if len(living) == 1 and len(taxa) > FEW_TAXA else None
    if only and only.row.status is None and living[0] not in others.sequenced:
        notes.append(
            f"{only.place}: {only.name} alone is at age 0, and so counts as alive. If the ages count back from the "
            "youngest fossil, add its real age to all of them."
        )


def _final_names(sources: Sources, listings: list[Listing], rename: dict[str, str]) -> Callable[[str], str]:
    """A name takes its first spelling, and then the new name that `rename` gives it."""
    names = [name for _, own in sources for name in own] + [listing.name for listing in listings]
    spellings = Spellings([own for _, own in sources], [*names, *rename.values()])
    known = {spellings.first(name) for name in names} if rename else set()
    new_names = {spellings.first(old): new for old, new in rename.items()}
    # A new name is spelt as the user wrote it, also where a file has it already.
    respelt = {spellings.first(new): new for new in rename.values()}
    for old, new in rename.items():
        if spellings.first(old) not in known:
            raise Refusal(("rename", old), f"no file has a taxon {old}.{suggestion(old, names)}")
        if not new or not new.isprintable():
            raise Refusal(("rename", old), "give a new name.")
        if new_names.get(spellings.first(new), new) != new:
            raise Refusal(("rename", old), f"{new} is renamed as well. Give each old name its final name.")
    changed = respelt | new_names
    return cache(lambda name: changed.get(first := spellings.first(name), first))


def _origins(sources: Sources, final: Callable[[str], str]) -> dict[str, str]:
    """Every taxon of these files by its new name, with the first that holds it."""
    origins: dict[str, str] = {}
    for source, names in sources:
        old_names: dict[str, str] = {}
        for old in names:
            new = final(old)
            if old_names.setdefault(new, old) != old:
                raise Refusal(("rename",), f"{old_names[new]} and {old}, both in {source}, would both be named {new}.")
            origins.setdefault(new, source)
    return origins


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
    file: AnalysisFile, names: list[str], listed: dict[str, Listing], others: Elsewhere, notes: list[str]
) -> list[str]:
    if file.taxa is None:
        if file.unlisted_taxa == "drop":
            raise Refusal(("unlisted_taxa",), "with no table, every taxon would be dropped. Give one under `taxa`.")
        return names
    unlisted = [name for name in names if name not in listed]
    only_listed = [name for name in names if name not in others.taxa]
    # Rows with a clade, and those of a download, are meant to have no characters.
    alone = [name for name in only_listed if not (listed[name].row.clade or listed[name].is_occurrence)]
    unsequenced = [name for name in unlisted if name not in others.sequenced]  # a living species may have fossils too
    longer = [(name, other) for other, name in with_suffixes(unsequenced, alone)]
    slips = list(dict(longer + with_suffixes(only_listed, unlisted) + near_misses(only_listed, unlisted)).items())
    misspelt = [f" Is {name} ({listed[name].place}) a misspelling of {other}?" for name, other in slips[:5]]
    if unlisted and file.unlisted_taxa is None:
        raise Refusal(
            ("taxa",),
            f"the table lacks {some(unlisted)}. Add them, or say what they are with `unlisted_taxa: extant` "
            f"or `unlisted_taxa: drop`.{''.join(misspelt)}",
        )
    for name, other in slips if file.unlisted_taxa == "extant" else ():
        if not listed[name].is_living:
            raise InputError(
                f"{listed[name].place}: is {name} a misspelling of {other}, which the table lacks and which would so "
                f"count as alive? Join them with `rename: {{{name}: {other}}}`, or give {other} a row of its own."
            )
    alone = list(dict.fromkeys([*(name for name, _ in slips), *alone]))
    if alone and (file.data or slips):
        notes.append(f"These taxa of the table are in no other file: {some(alone)}.{''.join(misspelt)}")
    if unlisted and file.unlisted_taxa == "drop":
        notes.append(f"These taxa are dropped, since the table lacks them: {some(unlisted)}.")
        return [name for name in names if name in listed]
    return names


def _note_misspellings(sources: list[tuple[str, set[str]]], notes: list[str]) -> None:
    """A name that is spelt in two ways silently makes two taxa, each with part of the data."""
    seen: set[str] = set()
    for source, names in sources:
        for name, other in near_misses(sorted(names - seen), sorted(seen - names))[:5] if names - seen else ():
            notes.append(f"{source}: is {name} a misspelling of {other}? They count as two taxa; `rename` joins them.")
        seen |= names
