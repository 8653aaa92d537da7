"""A matrix of characters, and the decoding of its rows into sets of states."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from fbdmpi.errors import InputError
from fbdmpi.files.sites import Mask
from fbdmpi.files.text import NOT_SUPPORTED

MOST_STATES = 24
INVALID = 1 << 31  # the code of a symbol that an alphabet lacks

_IUPAC = "A=A C=C G=G T=T U=T R=AG Y=CT M=AC K=GT S=CG W=AT H=ACT B=CGT V=ACG D=AGT N= X= ?= -="
_NUCLEOTIDES = {pair[0]: sum(1 << "ACGT".index(base) for base in pair[2:]) for pair in _IUPAC.split()}
DNA = _NUCLEOTIDES | {symbol.lower(): code for symbol, code in _NUCLEOTIDES.items()}


@dataclass(frozen=True, eq=False)
class Matrix:
    """Sets of sites stay text until they are used, so that a faulty one that nobody needs does no harm."""

    source: str
    taxa: tuple[str, ...]
    cells: NDArray[np.uint32]  # [taxon, site]: bit s is set if state s fits; 0 if missing
    is_dna: Mask  # [site]
    charsets: Mapping[str, str] = field(default_factory=dict)
    typesets: tuple[tuple[tuple[str, str], ...], ...] = ()  # those that may be meant: (type, sites), later ones win
    excluded: str = ""  # by the default EXSET and by ELIMINATE
    notes: tuple[str, ...] = ()


def decode(rows: list[str], alphabet: Mapping[str, int]) -> NDArray[np.uint32]:
    """Rows of equal length, with one symbol a site."""
    table = np.full(max(map(ord, alphabet)) + 2, INVALID, dtype=np.uint32)
    table[[ord(symbol) for symbol in alphabet]] = list(alphabet.values())
    cells = np.empty((len(rows), len(rows[0])), dtype=np.uint32)
    for row, target in zip(rows, cells, strict=True):
        table.take(np.frombuffer(row.encode("utf-32-le"), dtype="<u4"), mode="clip", out=target)
    return cells


def refuse_invalid_cells(matrix: Matrix, cell_text: Callable[[int, int], str]) -> None:
    if matrix.cells.max() < 1 << MOST_STATES:
        return
    taxon, site = divmod(int(np.argmax(matrix.cells >= 1 << MOST_STATES)), matrix.cells.shape[1])
    if matrix.is_dna[site]:
        cure = f"Use IUPAC codes for DNA, - or ?. Morphology goes in a NEXUS file, and proteins are {NOT_SUPPORTED}."
    else:
        cure = f"Correct it, or list it in the FORMAT command's SYMBOLS. A character has at most {MOST_STATES} states."
    raise InputError(
        f"{matrix.source}: {matrix.taxa[taxon]} has the unknown state {cell_text(taxon, site)!r} "
        f"at site {site + 1}. {cure}"
    )
