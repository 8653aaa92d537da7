"""The matrix of a NEXUS file."""

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import Matrix, decode, refuse_invalid_cells
from fbdmpi.files.nexus import Command, commands
from fbdmpi.files.nexus_format import GROUP, Format, group_code, options
from fbdmpi.files.nexus_sets import with_sets
from fbdmpi.files.sites import Mask
from fbdmpi.files.text import QUOTED, some, taxon_name

_NAME = re.compile(rf"\s*({QUOTED}|\S+)")
_MATCH = 1 << 30  # the code of a cell that repeats the first row's
_FIRST_STAND_IN = 0xE000  # of Unicode's private area


@dataclass
class _Row:
    line: int
    pieces: list[str] = field(default_factory=list)
    length: int = 0


class _Rows:
    """Rows with one symbol a site: each distinct group, such as {01}, has a stand-in."""

    def __init__(self, matrix: Command, sites: int, interleaved: bool) -> None:
        self.source, self.sites = matrix.source, sites
        self.by_name: dict[str, _Row] = {}
        self.stand_ins: dict[str, str] = {}
        self._read(matrix, interleaved)
        for name, row in self.by_name.items():
            if row.length != sites:
                raise self._ragged(name)

    def _read(self, matrix: Command, interleaved: bool) -> None:
        name = ""
        for number, line in enumerate(matrix.text.split("\n"), matrix.line):
            word = _NAME.match(line)
            if word is None:
                continue
            is_continued = not interleaved and name != "" and self.by_name[name].length < self.sites
            if not is_continued:
                name, line = taxon_name(word[1], f"{self.source}, line {number}"), line[word.end() :]
                if name in self.by_name and not interleaved:
                    raise InputError(f"{self.source}, line {number}: {name} has a second row. Remove or rename one.")
            row = self.by_name.setdefault(name, _Row(number))
            cells = "".join(GROUP.sub(self._stand_in, line).split())
            if is_continued and (row.length + len(cells) > self.sites or "_" in word[1]):
                raise self._ragged(name)  # this line is the next taxon's
            row.pieces.append(cells)
            row.length += len(cells)
            if row.length > self.sites and not interleaved:
                raise self._ragged(name)

    def _stand_in(self, group: re.Match[str]) -> str:
        return self.stand_ins.setdefault(group[0], chr(_FIRST_STAND_IN + len(self.stand_ins)))

    def _ragged(self, name: str) -> InputError:
        row = self.by_name[name]
        return InputError(
            f"{self.source}, line {row.line}: {name} has {row.length} characters, but NCHAR is {self.sites}. "
            "Correct the row or NCHAR. A name with spaces needs quotes, and an interleaved matrix needs INTERLEAVE."
        )


def parse_nexus_matrix(text: str, source: str) -> Matrix:
    everything = list(commands(text, source))
    found = _matrix_commands(everything, source)
    form = Format(found.get("format", Command("data", "format", "", source, 1)))
    rows = _Rows(found["matrix"], _site_count(found), form.interleaved)
    _check_taxon_count(found, list(rows.by_name))
    is_dna = form.dna_sites(rows.sites)
    lines = ["".join(row.pieces) for row in rows.by_name.values()]
    matrix = Matrix(source, tuple(rows.by_name), _cells(lines, is_dna, form, rows.stand_ins), is_dna)
    groups = {stand_in: group for group, stand_in in rows.stand_ins.items()}
    refuse_invalid_cells(matrix, lambda taxon, site: groups.get(lines[taxon][site], lines[taxon][site]))
    return with_sets(matrix, everything)


def _matrix_commands(everything: list[Command], source: str) -> dict[str, Command]:
    own = [command for command in everything if command.block in ("data", "characters")]
    matrices = [command for command in own if command.name == "matrix"]
    if not matrices:
        raise InputError(
            f"{source}: no MATRIX was found in a DATA or CHARACTERS block. Does each command before it end with ;?"
        )
    if len(matrices) > 1:
        raise InputError(f"{matrices[1].place}: a second matrix starts here. Save each in a file of its own.")
    return {command.name: command for command in own}


def _site_count(found: dict[str, Command]) -> int:
    count = options(found["dimensions"]).get("nchar", "") if "dimensions" in found else ""
    if not re.fullmatch(r"0*[1-9][0-9]{0,11}", count):
        raise InputError(f"{found['matrix'].place}: the matrix needs its length before it: DIMENSIONS NCHAR=number;")
    return int(count)


def _check_taxon_count(found: dict[str, Command], names: list[str]) -> None:
    if not names:
        raise InputError(f"{found['matrix'].place}: the matrix has no rows.")
    declared = options(found["dimensions"]).get("ntax", str(len(names)))
    if declared.lstrip("0") != str(len(names)):
        raise InputError(
            f"{found['dimensions'].place}: NTAX is {declared}, but the matrix has {len(names)} taxa "
            f"({some(names, 3)}). Correct NTAX or the matrix."
        )


def _cells(lines: list[str], is_dna: Mask, form: Format, stand_ins: dict[str, str]) -> NDArray[np.uint32]:
    def read_as(dna: bool) -> NDArray[np.uint32]:
        alphabet = form.alphabet(dna)
        groups = {stand_in: group_code(group, alphabet) for group, stand_in in stand_ins.items()}
        return decode(lines, {form.match_symbol[:1] or ".": _MATCH} | alphabet | groups)

    cells = read_as(bool(is_dna[0]))
    if is_dna.any() and not is_dna.all():
        np.copyto(cells, read_as(not is_dna[0]), where=is_dna != is_dna[0])
    np.copyto(cells, cells[0].copy(), where=cells == _MATCH)
    return cells
