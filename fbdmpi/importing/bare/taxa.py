"""The table of ages, and the choices that it leaves open: who is alive, and what its ranges mean."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from fbdmpi.analysis.ages import needs_ranges, read_listings
from fbdmpi.analysis.laws import support
from fbdmpi.analysis.listing import Listing
from fbdmpi.analysis.schema.taxa import TableSection
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.table import read_table
from fbdmpi.files.text import some
from fbdmpi.importing.draft import Draft

MOST_NAMED = 100  # more fossils than this are settled as `rest`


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
    sequenced = {name for matrix in matrices for name in _sequenced(matrix)}
    extant = _settle_status(listings, sequenced, draft)
    listed = {row.name for row in listings if not (row.is_occurrence and row.name in sequenced)}
    everyone = dict.fromkeys((*(name for matrix in matrices for name in matrix.taxa), *tips))
    lacking = [name for name in everyone if name not in listed and name not in draft.content.get("drop_taxa", ())]
    living = _settle_unlisted(lacking, sequenced if matrices else everyone, unlisted, draft)
    ages = [support(row.age()) for row in listings if row.is_occurrence or row.name not in extant]
    if extant and not sequenced and len(extant) < 3 and not living:
        draft.notes.append(
            f"{path}: at age 0, {some(extant)} counts as alive. If the ages count from the youngest fossil and not "
            "from the present, add that fossil's age to all of them."
        )
    return Census(len(extant) + living, [(low, high if high < float("inf") else 2 * low) for low, high in ages])


def _sequenced(matrix: Matrix) -> list[str]:
    has_sequence = matrix.cells.any(axis=1, where=matrix.is_sequence)
    return [name for name, is_there in zip(matrix.taxa, has_sequence, strict=True) if is_there]


def _settle_status(listings: list[Listing], sequenced: set[str], draft: Draft) -> list[str]:
    """Returns the extant taxa."""
    known, alive, dead = [], [], []
    for row in listings:
        age = row.age()
        starts_at_zero = age.family == "uniform" and age.arguments[0] <= 0
        if row.is_occurrence:
            draft.put(("taxa", "fossil"), "rest", comment="every occurrence is a fossil")
        elif row.row.status == "extant" or support(age)[1] == 0:
            known.append(row.name)
        elif row.row.status is None and (starts_at_zero or row.name in sequenced):
            (alive if starts_at_zero and row.name in sequenced else dead).append(row.name)
    if alive := list(dict.fromkeys(alive)):
        reason = f"these have sequences and a range that starts at 0, so they are taken to be alive: {some(alive)}."
        draft.choose(("taxa", "extant"), alive, reason)
    if dead := [name for name in dict.fromkeys(dead) if name not in alive]:
        draft.choose(
            ("taxa", "fossil"),
            dead if len(dead) <= MOST_NAMED else "rest",
            "these have a range from 0 without sequences, or sequences and an age above 0. They are taken to be "
            f"fossils, so move any that is alive to `extant`: {some(dead)}.",
        )
    return known + alive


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
