"""The matrices of a NEXUS file, side by side."""

import re
from dataclasses import dataclass, replace

import numpy as np

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import Kind, Kinds, Matrix, check_size, side_by_side
from fbdmpi.files.nexus import Command, commands
from fbdmpi.files.nexus_format import Format, options
from fbdmpi.files.nexus_sets import MATRIX_BLOCKS, Part, title, with_sets
from fbdmpi.files.rows import NAME, Rows, Symbols
from fbdmpi.files.text import some, taxon_name


@dataclass(frozen=True)
class _Block:
    name: str
    commands: dict[str, Command]  # the last of each name

    @property
    def title(self) -> str:
        return title(self.commands["title"].text) if "title" in self.commands else ""

    def options(self, name: str) -> dict[str, str]:
        return options(self.commands[name]) if name in self.commands else {}


def parse_nexus_matrix(text: str, source: str) -> Matrix:
    everything = list(commands(text, source))
    taxa_blocks: list[_Block] = []
    matrices, parts, offset = [], [], 0
    for block in _blocks(everything):
        if block.name == "taxa":
            taxa_blocks.append(block)
        elif block.name in MATRIX_BLOCKS and "matrix" in block.commands:
            matrices.append(_matrix(block, _taxon_labels(block, taxa_blocks)))
            parts.append(Part(block.title, block.commands["begin"], offset, len(matrices[-1].kinds)))
            offset += parts[-1].sites
    if not matrices:
        raise InputError(
            f"{source}: no MATRIX was found in a DATA or CHARACTERS block. Does each command before it end with ;?"
        )
    return with_sets(matrices[0] if len(matrices) == 1 else side_by_side(source, matrices)[0], parts, everything)


def _blocks(everything: list[Command]) -> list[_Block]:
    blocks: list[_Block] = []
    for command in everything:
        if command.name == "begin":
            blocks.append(_Block(command.block, {}))
        if command.block:
            if command.name == "matrix" and command.block in MATRIX_BLOCKS and "matrix" in blocks[-1].commands:
                raise InputError(f"{command.place}: a second matrix starts here. Give it a block of its own.")
            blocks[-1].commands[command.name] = command
    return blocks


def _taxon_labels(block: _Block, taxa_blocks: list[_Block]) -> list[str]:
    """The block's own; or else those of the TAXA block that it links to, or of the last before it."""
    link = title(block.options("link").get("taxa", "")).lower()
    linked = [other for other in taxa_blocks if other.title.lower() == link] or taxa_blocks
    for owner in (block, *linked[-1:]):
        if command := owner.commands.get("taxlabels"):
            return [taxon_name(word, command.place) for word in NAME.findall(command.text.rstrip())]
    return []


def _matrix(block: _Block, labels: list[str]) -> Matrix:
    command = block.commands["matrix"]
    form = Format(block.commands.get("format", replace(command, text="")))
    kinds, symbols = form.kinds(_site_count(block)), Symbols(command.source)
    if (form.transposed or not form.has_labels) and len(set(labels)) < max(len(labels), 1):
        raise InputError(f"{form.place}: with TRANSPOSE or NOLABELS, TAXLABELS must name each taxon once. List them.")
    if form.transposed:
        taxa, texts = labels, _transposed(command, form, symbols, kinds, len(labels))
    else:
        expected = (
            f"NCHAR is {len(kinds)}. Correct the row or NCHAR. "
            "A name with spaces needs quotes, and an interleaved matrix needs INTERLEAVE."
            + " TOKENS must each be one symbol."
            * form.has_tokens
        )
        rows = _read(Rows(symbols, kinds, expected), command, form, labels, _taxon_count(block, labels))
        texts, taxa = rows.texts(), _by_number(rows.taxa(), labels)
    _check_taxon_count(block, taxa)
    matrix = symbols.matrix(taxa, texts, kinds, form.alphabet)
    if len(labels) > len(taxa) and "ntax" not in block.options("dimensions"):
        absent = some(sorted(set(labels) - set(taxa)))
        return replace(matrix, notes=(f"{command.place}: these taxa of TAXLABELS have no row here: {absent}.",))
    return matrix


def _read(rows: Rows, command: Command, form: Format, labels: list[str], count: int = 0) -> Rows:
    """`count` rows are expected, if that is known."""
    if not form.has_labels:
        rows.read_unnamed(command.text, command.line, labels, form.interleaved)
    elif form.interleaved:
        rows.read_interleaved(command.text, command.line)
    else:
        rows.read_sequential(command.text, command.line, count)
    return rows


def _transposed(command: Command, form: Format, symbols: Symbols, kinds: Kinds, taxa: int) -> list[str]:
    along_row = np.full(taxa, Kind.CONTINUOUS if (kinds == Kind.CONTINUOUS).all() else Kind.STANDARD, np.uint8)
    expected = f"the matrix is transposed and has {taxa} taxa. Correct the row or TAXLABELS."
    labels = [] if form.has_labels else [f"character {site + 1}" for site in range(len(kinds))]
    columns = _read(Rows(symbols, along_row, expected), command, form, labels).texts()
    if len(columns) != len(kinds):
        raise InputError(f"{command.place}: NCHAR is {len(kinds)}, but {len(columns)} rows follow. Correct it.")
    joined = "".join(columns)
    return [joined[taxon::taxa] for taxon in range(taxa)]


def _by_number(names: list[str], labels: list[str]) -> list[str]:
    """Rows may give their taxa by their places in TAXLABELS."""
    numbered = {str(number): label for number, label in enumerate(labels, 1)}
    are_numbers = set(names) <= set(numbered) - set(labels) and len(set(labels)) == len(labels)
    return [numbered[name] for name in names] if are_numbers else names


def _site_count(block: _Block) -> int:
    count, place = block.options("dimensions").get("nchar", ""), block.commands["matrix"].place
    if not re.fullmatch(r"0*[1-9][0-9]{0,17}", count):
        raise InputError(f"{place}: the matrix needs its length before it: DIMENSIONS NCHAR=number;")
    check_size(1, int(count), block.commands["dimensions"].place)
    return int(count)


def _taxon_count(block: _Block, labels: list[str]) -> int:
    declared = block.options("dimensions").get("ntax", "")
    return int(declared) if re.fullmatch(r"[0-9]{1,18}", declared) else len(labels)


def _check_taxon_count(block: _Block, names: list[str]) -> None:
    if not names:
        raise InputError(f"{block.commands['matrix'].place}: the matrix has no rows.")
    declared = block.options("dimensions").get("ntax", str(len(names)))
    if declared.lstrip("0") != str(len(names)):
        raise InputError(
            f"{block.commands['dimensions'].place}: NTAX is {declared}, but the matrix has {len(names)} taxa "
            f"({some(names, 3)}). Correct NTAX or the matrix."
        )
