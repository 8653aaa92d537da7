"""Trees as Newick text."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fbdmpi.engine.trees import Newick

NOT_IN_NEWICK = re.compile(r"""[\s()\[\]':;,{}="\\]""")  # the last five are for DendroPy's sake


def newick_word(name: str) -> str:
    """Bare wherever it can be, underscores and all: some programs keep the quotes as part of the name."""
    return _in_quotes(name) if NOT_IN_NEWICK.search(name) else name


def quoted(name: str) -> str:
    """As a word of NEXUS, which has more punctuation than Newick and takes a number for a taxon's."""
    return _in_quotes(name) if name.isdigit() or re.search("[+/<>]", name) else newick_word(name)


def _in_quotes(name: str) -> str:
    return "'" + name.replace("'", "''") + "'"


def nexus_head(names: Sequence[str], comment: str) -> str:
    """A file of trees, up to its first tree."""
    labels = "".join(f"\t\t{quoted(name)}\n" for name in names)
    numbers = ",\n".join(f"\t\t{number} {quoted(name)}" for number, name in enumerate(names, 1))
    return (
        f"#NEXUS\n[{comment}]\n"
        f"BEGIN TAXA;\n\tDIMENSIONS NTAX={len(names)};\n\tTAXLABELS\n{labels}\t\t;\nEND;\n"
        f"BEGIN TREES;\n\tTRANSLATE\n{numbers}\n\t\t;\n"
    )


def newick_trees(
    parent: NDArray[np.int32], age: NDArray[np.float64], rate: NDArray[np.float64], clocks: Sequence[str]
) -> Iterator[str]:
    """From [tree, node] and [tree, clock, node]. Tips are numbered from 1, and the root carries its age."""
    keys = ["rate", *("rate_" + re.sub(r"\W", "_", clock) for clock in clocks[1:])][: len(clocks)]
    return map(Newick(parent.shape[1], keys).write, parent, age, rate)
