"""Aligned DNA in FASTA."""

import io
from collections import Counter

import numpy as np

from fbdmpi.errors import InputError
from fbdmpi.files.matrix import DNA, Matrix, decode, refuse_invalid_cells
from fbdmpi.files.text import taxon_name


def parse_fasta(text: str, source: str) -> Matrix:
    """A sequence's name is its whole title line."""
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    rows: dict[str, str] = {}
    for title, sequence in SimpleFastaParser(io.StringIO(text.lstrip())):  # type: ignore[no-untyped-call]
        name = taxon_name(title, f"{source}, sequence {len(rows) + 1}")
        if name in rows:
            raise InputError(f"{source}: two sequences are named {name}. Remove or rename one.")
        rows[name] = "".join(sequence.split())
    length = Counter(map(len, rows.values())).most_common(1)[0][0]
    for name, row in rows.items():
        if not row:
            raise InputError(f"{source}: {name} has no sequence. Remove its title line, or fill it with gaps.")
        if length and len(row) != length:
            raise InputError(f"{source}: {name} has {len(row)} sites, but others have {length}. Align the sequences.")
    sequences = list(rows.values())
    matrix = Matrix(source, tuple(rows), decode(sequences, DNA), np.ones(length, dtype=bool))
    refuse_invalid_cells(matrix, lambda taxon, site: sequences[taxon][site])
    return matrix
