"""A partition in plain text."""

import math
from collections import Counter

from fbdmpi.analysis.plain import Analysis, Partition
from fbdmpi.analysis.prior_text import format_prior, format_simplex


def describe_partition(partition: Partition, analysis: Analysis) -> list[str]:
    model = partition.model + (f"+G{partition.categories}" if partition.shape else "")
    model += "+I" if partition.invariant else ""
    scored = int(partition.cells.any(axis=1).sum())
    lines = []
    if partition.model == "Mk":
        counts = sorted(Counter(partition.states.tolist()).items())
        lines.append(f"coding: {partition.coding}; {int(partition.ordered.sum())} ordered")
        lines.append("states: " + ", ".join(f"{count} with {states}" for states, count in counts))
    for key in ("exchangeabilities", "frequencies"):
        if simplex := getattr(partition, key):
            lines.append(f"{key}: {format_simplex(simplex)}")
    for key, ceiling in (("kappa", math.inf), ("shape", math.inf), ("invariant", 1.0)):
        if prior := getattr(partition, key):
            lines.append(f"{key}: {format_prior(prior, ceiling)}")
    is_relative = analysis.relative_rates and sum(other.clock == partition.clock for other in analysis.partitions) > 1
    rate = "relative to {}, with a flat Dirichlet prior on its share of change" if is_relative else "that of {}"
    lines.append("rate: " + rate.format(f"the clock {partition.clock}".strip()))
    heading = f"{partition.name}: {model}, {len(partition.states)} sites, {scored} taxa with data"
    return [heading, *(f"  {line}" for line in lines)]
