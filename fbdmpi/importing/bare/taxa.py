"""The table of ages, and the choices that it leaves open: who is alive, and what its ranges mean."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from fbdmpi.analysis.names import Spellings, near_misses, with_suffixes
from fbdmpi.analysis.priors.laws import support
from fbdmpi.analysis.schema.taxa import TableSection
from fbdmpi.analysis.taxa.ages import needs_ranges, read_listings
from fbdmpi.analysis.taxa.listing import Listing
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.table import read_table
from fbdmpi.files.text import some
from fbdmpi.importing.draft import Draft, Row

MOST_NAMED = 100  # more fossils than this are settled as `rest`
_AGE_AT_END = re.compile(r"[_|](\d{1,9}(?:\.\d{1,20})?)$")


@dataclass(frozen=True)
class Census:
    """What the priors are scaled to."""

    extant: int
    fossil_ages: list[tuple[float, float]]  # the youngest and the oldest


def put_table(path: Path, matrices: list[Matrix], tips: Collection[str], unlisted: str | None, draft: Draft) -> Census:
    draft.put(("taxa", "file"), draft.relative(path), str(path))
    if needs_ranges(read_table(path)):
        draft.choose(
            ("taxa", "ranges"),
            "uncertainty",
            "FAD and LAD are taken to bound one age. If they are a duration, write first or last.",
        )
    listings = read_listings(TableSection.read(draft.content["taxa"]), draft, draft.folder, [])
    if repeated := [name for name, count in Counter(listing.name for listing in listings).items() if count > 1]:
        reason = f"each row of {some(repeated, 3)} is taken as a fossil. For one fossil a name, write oldest."
        draft.choose(("taxa", "occurrences"), "each", reason)
    everyone = list(dict.fromkeys((*(name for matrix in matrices for name in matrix.taxa), *tips)))
    spellings = Spellings([everyone], (row.name for row in listings))
    listings = [replace(row, name=spellings.first(row.name)) for row in listings]
    sequenced = {name for matrix in matrices for name in matrix.sequenced}
    plausible = sequenced if matrices else set(tips)  # as living species
    extant = _settle_status(listings, sequenced, set(everyone) - plausible, set(tips) & plausible - sequenced, draft)
    listed = {row.name for row in listings if not (row.is_occurrence and row.name in sequenced)}
    lacking = [name for name in everyone if name not in listed and name not in draft.content.get("drop_taxa", ())]
    living = _settle_unlisted(lacking, plausible, unlisted, draft)
    _suggest_renaming(list(listed - set(everyone)), draft)
    ages = [support(row.age()) for row in listings if row.is_occurrence or row.name not in extant]
    return Census(len(extant) + living, _finite(ages))


def put_ages_in_names(taxa: list[str], draft: Draft) -> Census | None:
    """BEAST's users end each name with its age, as in Ursus_spelaeus_0.054. Serial numbers and years are no ages."""
    ends = [_AGE_AT_END.search(name) for name in taxa]
    ages = {name: end[1] for name, end in zip(taxa, ends, strict=True) if end}
    values = [float(age) for age in ages.values()]
    is_numbering = not any("." in age for age in ages.values()) and values.count(0) < 2
    if len(ages) < len(taxa) or is_numbering or not any(values) or all(1000 < value < 2200 for value in values):
        return None
    reason = "every name ends in a number, which is taken as its age. If these are no ages, give `init` a table."
    draft.choose(
        ("taxa",), {name: Row(age=age, status="fossil") if float(age) else "0" for name, age in ages.items()}, reason
    )
    return Census(values.count(0), [(value, value) for value in values if value])


def _finite(ages: list[tuple[float, float]]) -> list[tuple[float, float]]:
    return [(low, high if math.isfinite(high) else 2 * low) for low, high in ages]


def _settle_status(
    listings: list[Listing], sequenced: set[str], unsequenced: set[str], tips: set[str], draft: Draft
) -> set[str]:
    """Returns the extant taxa. A download has fossils of living species too, so it does not say who is alive."""
    known: set[str] = set()
    alive: dict[str, bool] = {}
    dead: dict[str, bool] = {}
    for row in listings:
        if row.is_occurrence:
            alive |= {row.name: True} if row.name in tips else {}
            dead |= {row.name: True} if row.name in unsequenced else {}
        elif row.is_living:
            known.add(row.name)
        elif row.doubt(row.name in sequenced):
            (alive if row.doubt(has_sequences=False) and row.name in sequenced else dead)[row.name] = True
    if names := [name for name in alive if name not in known]:
        reason = f"the table leaves it open, and these are taken to be alive: {some(names)}. Move fossils to `fossil`."
        draft.choose(("taxa", "extant"), names, reason)
    if names := [name for name in dead if name not in alive and name not in known]:
        draft.choose(
            ("taxa", "fossil"),
            names if len(names) <= MOST_NAMED or listings[0].is_occurrence else "rest",
            f"the table leaves it open, and these are taken to be fossils: {some(names)}. Move the living to `extant`.",
        )
    return known | set(alive)


def _suggest_renaming(only_in_table: list[str], draft: Draft) -> None:
    dropped = draft.content.get("drop_taxa", [])
    if slips := dict(with_suffixes(sorted(only_in_table), dropped) + near_misses(sorted(only_in_table), dropped)):
        pairs = ", ".join(f"{theirs}: {ours}" for ours, theirs in list(slips.items())[:20])
        draft.notes.append(
            "Some taxa that are left out may be in the table under another spelling. If so, take them out of "
            f"`drop_taxa` and write `rename: {{{pairs}}}`."
        )


def _settle_unlisted(lacking: list[str], plausible: Collection[str], choice: str | None, draft: Draft) -> int:
    """Returns how many are extant. A missing row must not bring a fossil to life, so the doubtful ones are dropped."""
    if choice:
        draft.put(("unlisted_taxa",), choice)
        return len(lacking) if choice == "extant" else 0
    alive, doubtful = [name for name in lacking if name in plausible], [n for n in lacking if n not in plausible]
    if alive:
        reason = f"the table lacks {some(alive)}, which are taken to be alive. Give any fossil among them a row."
        draft.choose(("unlisted_taxa",), "extant", reason)
    if doubtful:
        draft.choose(
            ("drop_taxa",),
            [*draft.content.get("drop_taxa", ()), *doubtful],
            f"these have neither a row in the table nor sequences, so they are left out: {some(doubtful)}. Give them "
            "rows or, if they are alive, use `--unlisted-taxa extant`.",
        )
    return len(alive)
