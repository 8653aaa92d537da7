"""What the SETS, ASSUMPTIONS and CODONS blocks of a NEXUS file say about its matrices."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import islice, product

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import CODON_POSITIONS, Matrix, Subsets
from fbdmpi.files.nexus import Command
from fbdmpi.files.nexus_format import options
from fbdmpi.files.sites import parse_sites, site_text
from fbdmpi.files.text import QUOTED, some, underscored, unquote

MATRIX_BLOCKS = ("data", "characters")
MATRICES = "matrices"  # the scheme with a subset for each matrix of a file

_DEFINITION = re.compile(rf"\s*(\*)?\s*({QUOTED}|[^\s=(]+)?\s*((?:\([^)]*\)\s*)*|vector\s*)=(.*)", re.S | re.I)
_OWNER = re.compile(rf"(?i)characters\s*=\s*({QUOTED}|[^\s)]+)")
_SET_BLOCKS = ("sets", "assumptions", "codons", *MATRIX_BLOCKS)
_DEFINITIONS = ("charset", "charpartition", "codonposset", "typeset", "exset", "wtset")
_FOREIGN_BLOCKS = ("paup", "tnt")
_FOREIGN_CHOICES = ("ctype", "typeset", "assume", "exclude", "exset", "delete", "ccode", "cc", "taxcode")
_POSITIONS = {"1": "pos1", "2": "pos2", "3": "pos3", "n": "noncoding", "?": "unknown_position"}
_MOST_TYPESETS = 100  # of those that may be meant; two that differ are enough to refuse them


@dataclass(frozen=True)
class Part:
    """One of a file's matrices."""

    title: str
    begin: Command
    offset: int  # the sites before it
    sites: int


@dataclass(frozen=True)
class Definition:
    name: str
    is_default: bool
    is_vector: bool
    body: str

    def members(self) -> str:
        if not self.is_vector:
            return self.body
        return " ".join(str(site) for site, flag in enumerate("".join(self.body.split()), 1) if flag == "1")

    def subsets(self) -> Subsets:
        if not self.is_vector:
            parts = re.split(rf"(?<![^\s,])({QUOTED}|[^\s,:]+)\s*:", self.body)
            return tuple((title(name), sites) for name, sites in zip(parts[1::2], parts[2::2], strict=True))
        words, sites = self.body.split(), defaultdict(list)
        for site, name in enumerate(words[0] if len(words) == 1 and words[0].isdigit() else words, 1):
            sites[title(name)].append(str(site))
        return tuple((name, " ".join(members)) for name, members in sites.items())


def title(word: str) -> str:
    return underscored(unquote(word.strip()))


def definition(command: Command) -> Definition:
    parts = _split(command)
    is_vector = re.search(r"(?i)\bvector\b", _OWNER.sub("", parts[3])) is not None
    return Definition(title(parts[2] or ""), bool(parts[1]), is_vector, parts[4])


def _split(command: Command) -> re.Match[str]:
    parts = _DEFINITION.fullmatch(command.text.strip())
    if parts is None:
        raise InputError(f"{command.place}: write this command as {command.name.upper()} name = ...;")
    return parts


def with_sets(matrix: Matrix, parts: list[Part], everything: list[Command]) -> Matrix:
    sets = [_with_own_sets(matrix, commands) for commands in _by_part(parts, everything)]
    joined = sets[0] if len(parts) == 1 else _joined(matrix, parts, sets)
    notes = [*matrix.notes, *(note for each in [*sets, joined] for note in each.notes)]
    if any(command.block == "mrbayes" for command in everything):
        notes.append(f"{matrix.source}: its MrBayes block is not used: the analysis file sets the whole model.")
    foreign = [c for c in everything if c.block in _FOREIGN_BLOCKS and c.name in _FOREIGN_CHOICES]
    if foreign:
        notes.append(
            f"{foreign[0].place}: its {foreign[0].block.upper()} block is not used, though it has "
            f"{some(dict.fromkeys(c.name for c in foreign))}. Give `ordered`, `exclude_sites` or `drop_taxa` for that."
        )
    return replace(joined, notes=tuple(dict.fromkeys(notes)))


def _by_part(parts: list[Part], everything: list[Command]) -> list[list[Command]]:
    """A set belongs to the matrix that it or its block names, or else to the last before it.

    Mesquite keeps the sets of matrices that are no longer in the file: those are skipped.
    """
    by_title = {str(index + 1): index for index in range(len(parts))}
    by_title |= {part.title.lower(): index for index, part in enumerate(parts)}
    by_begin = {id(part.begin): index for index, part in enumerate(parts)}
    found: list[list[Command]] = [[] for _ in parts]
    last, link = 0, None
    for command in everything:
        if command.name == "begin":
            last, link = by_begin.get(id(command), last), None
        elif command.name == "link":
            link = _OWNER.search(command.text)
        elif command.block in _SET_BLOCKS and command.name in (*_DEFINITIONS, "options", "eliminate"):
            owner = (_OWNER.search(_split(command)[3]) if command.name in _DEFINITIONS else None) or link
            index = by_title.get(title(owner[1]).lower(), by_title.get("")) if owner else last
            if index is not None:
                found[index].append(command)
    return found


def _with_own_sets(matrix: Matrix, commands: list[Command]) -> Matrix:
    """The sets of one part, with its own numbers of sites."""
    charsets, partitions, positions, typesets, exsets, weights = (
        [definition(command) for command in commands if command.name == kind] for kind in _DEFINITIONS
    )
    schemes = {partition.name: partition.subsets() for partition in partitions}
    for chosen in _meant(positions)[-1:]:
        schemes[CODON_POSITIONS] = tuple((_POSITIONS.get(key.lower(), key), sites) for key, sites in chosen.subsets())
    default_type = tuple((kind, "all") for c in commands if c.name == "options" and (kind := options(c).get("deftype")))
    typed = [default_type + typeset.subsets() for typeset in _meant(typesets)] or [default_type]
    excluded = [exset.members() for exset in exsets if exset.is_default][-1:]
    is_weighted = any(each.is_default and any(weight != "1" for weight, _ in each.subsets()) for each in weights)
    return replace(
        matrix,
        charsets={charset.name: charset.members() for charset in charsets},
        schemes=schemes,
        typesets=tuple(tuple((kind.lower(), sites) for kind, sites in typeset) for typeset in typed),
        excluded=" ".join(excluded + [command.text for command in commands if command.name == "eliminate"]).strip(),
        notes=(f"{matrix.source}: its WTSET is not used: every character counts once.",) if is_weighted else (),
    )


def _meant(definitions: list[Definition]) -> list[Definition]:
    return [each for each in definitions if each.is_default][-1:] or definitions


def _joined(matrix: Matrix, parts: list[Part], sets: list[Matrix]) -> Matrix:
    """Sites are numbered on through the matrices. One that a scheme or the CHARSETs leave alone is a set itself."""
    sets = [_renumbered(own, part) for own, part in zip(sets, parts, strict=True)]
    titles = Counter(part.title.lower() for part in parts)
    wholes = tuple(
        (
            part.title if part.title and titles[part.title.lower()] == 1 else f"matrix_{number}",
            f"{part.offset + 1}-{part.offset + part.sites}",
        )
        for number, part in enumerate(parts, 1)
    )

    def gathered(subsets: list[Subsets]) -> Subsets:
        named = [(whole[0], subset) for whole, own in zip(wholes, subsets, strict=True) for subset in own or [whole]]
        uses = Counter(name.lower() for _, (name, _) in named)
        return tuple((name if uses[name.lower()] == 1 else f"{owner}_{name}", sites) for owner, (name, sites) in named)

    schemes = {name: gathered([own.schemes.get(name, ()) for own in sets]) for each in sets for name in each.schemes}
    listed = some(f"{name} (sites {sites})" for name, sites in wholes)
    return replace(
        matrix,
        charsets=dict(gathered([tuple(own.charsets.items()) for own in sets])),
        schemes=schemes | {MATRICES: wholes},
        typesets=tuple(sum(each, ()) for each in islice(product(*(own.typesets for own in sets)), _MOST_TYPESETS)),
        excluded=" ".join(own.excluded for own in sets).strip(),
        notes=(f"{matrix.source}: its {len(parts)} matrices are read side by side: {listed}.",),
    )


def _renumbered(own: Matrix, part: Part) -> Matrix:
    names = own.site_sets

    def moved(sites: str) -> str:
        try:
            return site_text(parse_sites(sites, part.sites, names), part.offset)
        except ValueError as error:
            raise InputError(f"{part.begin.place}: in a set of the matrix that starts here, {error}") from None

    def all_moved(subsets: Subsets) -> Subsets:
        return tuple((name, moved(sites)) for name, sites in subsets)

    return replace(
        own,
        charsets=dict(all_moved(tuple(own.charsets.items()))),
        schemes={name: all_moved(subsets) for name, subsets in own.schemes.items()},
        typesets=tuple(dict.fromkeys(map(all_moved, own.typesets))),
        excluded=moved(own.excluded),
    )
