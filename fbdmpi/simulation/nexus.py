"""A matrix as NEXUS text, in a form that MrBayes reads too."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from fbdmpi.summaries.newick import quoted

NUCLEOTIDES = np.array(list("?ACMGRSVTWYHKDBN"), object)  # by the bits of A, C, G and T
SITES_A_LINE = 10_000  # MrBayes limits the length of a word


def nexus_matrix(names: Sequence[str], cells: NDArray[np.uint32], is_dna: NDArray[np.bool_]) -> str:
    """From [taxon, site], where bit s is set if state s fits and 0 is missing. Morphology has at most ten states."""
    symbols = np.empty(cells.shape, object)
    symbols[:, is_dna] = NUCLEOTIDES[cells[:, is_dna]]
    symbols[:, ~is_dna] = np.array([_state_set(code) for code in range(1 << 10)], object)[cells[:, ~is_dna]]
    labels = [quoted(name) for name in names]
    width, starts = max(map(len, labels)), range(0, cells.shape[1], SITES_A_LINE)
    pages = [
        "".join(
            f"{label:{width}} {''.join(row[start : start + SITES_A_LINE])}\n"
            for label, row in zip(labels, symbols, strict=True)
        )
        for start in starts
    ]
    return (
        f"#NEXUS\nbegin data;\ndimensions ntax={len(names)} nchar={cells.shape[1]};\n"
        f"format datatype={_data_type(is_dna)}{' interleave=yes' * (len(pages) > 1)} gap=- missing=?;\n"
        "matrix\n" + "\n".join(pages) + ";\nend;\n"
    )


def _state_set(code: int) -> str:
    digits = "".join(str(state) for state in range(10) if code >> state & 1) or "?"
    return digits if len(digits) == 1 else f"{{{digits}}}"


def _data_type(is_dna: NDArray[np.bool_]) -> str:
    stretches, end = [], 0
    for dna, sites in groupby(is_dna.tolist()):
        start, end = end + 1, end + len(list(sites))
        stretches.append(("DNA" if dna else "standard", f"{start}-{end}"))
    return stretches[0][0] if len(stretches) == 1 else f"mixed({','.join(map(':'.join, stretches))})"
