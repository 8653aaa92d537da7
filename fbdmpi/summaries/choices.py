"""What a user may choose of a finished run: its burn-in, and sets of its taxa."""

import math
from collections.abc import Iterable

from fbdmpi.analysis.plain import Analysis
from fbdmpi.errors import InputError
from fbdmpi.files.text import suggestion, underscored

Taxa = str | Iterable[str]  # names of taxa and clades, or "all" or "extant"


def burn_in_samples(burn_in: float | str, samples: int) -> int:
    """From a share (0.1 or "10%") or a count (500)."""
    text = str(burn_in).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    is_share = 0 <= value < 1
    if not is_share and (text.endswith("%") or not (value >= 1 and value.is_integer())):
        raise InputError(f"--burn-in {text}: give a share under 1, such as 0.1 or 10%, or a whole number of samples.")
    if (count := int(value * samples + 1e-9 if is_share else value)) >= samples:
        raise InputError(f"--burn-in {text} leaves none of a run's {samples:,} samples. Give fewer, or a share: 10%.")
    return count


def find_taxa(analysis: Analysis, taxa: Taxa) -> tuple[int, ...]:
    """Sorted. A clade stands for its listed taxa."""
    everyone = range(len(analysis.taxa))
    groups = {"all": tuple(everyone), "extant": extant_taxa(analysis)}
    groups |= {underscored(clade.name): clade.taxa for clade in analysis.clades}
    groups |= {underscored(analysis.taxa[index].name): (index,) for index in everyone}
    found: set[int] = set()
    for name in map(underscored, [taxa] if isinstance(taxa, str) else taxa):
        if name not in groups:
            hint = suggestion(name, groups) or " Use the names in the run's trees."
            raise InputError(f"{analysis.source} has no taxon or clade {name}.{hint}")
        found.update(groups[name])
    if not found:
        raise InputError(f"None of the taxa of {analysis.source} was chosen. Name some that it has.")
    return tuple(sorted(found))


def extant_taxa(analysis: Analysis) -> tuple[int, ...]:
    return tuple(index for index, taxon in enumerate(analysis.taxa) if taxon.is_extant)
