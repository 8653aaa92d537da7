"""Trees as Newick text."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fbdmpi.engine.trees import Newick


def quoted(name: str) -> str:
    """A NEXUS word. A bare underscore would be read as a space."""
    return name if re.fullmatch(r"[A-Za-z][A-Za-z0-9.]*", name) else "'" + name.replace("'", "''") + "'"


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
