"""What the SETS and ASSUMPTIONS blocks of a NEXUS file say about its matrix."""

import re
from dataclasses import dataclass, replace

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.nexus import Command
from fbdmpi.files.nexus_format import options
from fbdmpi.files.text import QUOTED, underscored, unquote

_DEFINITION = re.compile(rf"\s*(\*)?\s*({QUOTED}|[^\s=(]+)?\s*((?:\([^)]*\)\s*)*|vector\s*)=(.*)", re.S | re.I)
_SET_BLOCKS = ("sets", "assumptions", "data", "characters")


@dataclass(frozen=True)
class _Definition:
    name: str
    is_default: bool
    is_vector: bool
    body: str

    def members(self) -> str:
        if not self.is_vector:
            return self.body
        return " ".join(str(site) for site, flag in enumerate("".join(self.body.split()), 1) if flag == "1")

    def typed_sites(self) -> tuple[tuple[str, str], ...]:
        if self.is_vector:
            return tuple((kind.lower(), str(site)) for site, kind in enumerate(self.body.split(), 1))
        parts = re.split(rf"({QUOTED}|[^\s,:]+)\s*:", self.body)
        return tuple((kind.lower(), sites) for kind, sites in zip(parts[1::2], parts[2::2], strict=True))


def with_sets(matrix: Matrix, everything: list[Command]) -> Matrix:
    commands = [command for command in everything if command.block in _SET_BLOCKS]
    titles = [c.text for c in commands if c.name == "title" and c.block in ("data", "characters")]
    charsets, typesets, exsets, weights = (
        _definitions([command for command in commands if command.name == kind], titles)
        for kind in ("charset", "typeset", "exset", "wtset")
    )
    default_type = tuple(
        (kind.lower(), "all") for c in commands if c.name == "options" and (kind := options(c).get("deftype"))
    )
    meant = [typeset for typeset in typesets if typeset.is_default][-1:] or typesets
    excluded = [exset.members() for exset in exsets if exset.is_default][-1:]
    notes = []
    if any(w.is_default and any(weight != "1" for weight, _ in w.typed_sites()) for w in weights):
        notes.append(f"{matrix.source}: its WTSET is not used: every character counts once.")
    if any(command.block == "mrbayes" for command in everything):
        notes.append(f"{matrix.source}: its MrBayes block is not used: the analysis file sets the whole model.")
    return replace(
        matrix,
        charsets={charset.name: charset.members() for charset in charsets},
        typesets=tuple(default_type + typeset.typed_sites() for typeset in meant) or (default_type,),
        excluded=" ".join(excluded + [command.text for command in commands if command.name == "eliminate"]).strip(),
        notes=tuple(notes),
    )


def _definitions(commands: list[Command], titles: list[str]) -> list[_Definition]:
    """Mesquite keeps the sets of matrices that are no longer in the file: those are skipped."""
    found = []
    for command in commands:
        parts = _DEFINITION.fullmatch(command.text)
        if parts is None:
            raise InputError(f"{command.place}: write this command as {command.name.upper()} name = ...;")
        owner = re.search(rf"(?i)characters\s*=\s*({QUOTED}|[^\s)]+)", parts[3])
        if owner is None or not titles or _name(owner[1]).lower() == _name(titles[0]).lower():
            is_vector = re.search(r"(?i)\bvector\b", parts[3]) is not None
            found.append(_Definition(_name(parts[2] or ""), bool(parts[1]), is_vector, parts[4]))
    return found


def _name(word: str) -> str:
    return underscored(unquote(word.strip()))
