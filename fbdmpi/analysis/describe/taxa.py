"""The taxa in plain text."""

from fbdmpi.analysis.plain import Analysis
from fbdmpi.analysis.prior_text import format_number, format_prior
from fbdmpi.files.text import some

_MOST_LINES = 60  # of fossils, and of clades without a calibration


def first_lines(lines: list[str], what: str) -> list[str]:
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"and {len(lines) - _MOST_LINES} more {what}"]


def describe_taxa(analysis: Analysis) -> list[str]:
    fossils = [taxon for taxon in analysis.taxa if not taxon.is_extant]
    extant = [taxon.name for taxon in analysis.taxa if taxon.is_extant]
    offset = f", and age 0 is {format_number(analysis.time_offset)}" if analysis.time_offset else ""
    return [
        f"{len(analysis.taxa)} taxa: {len(extant)} extant and {len(fossils)} fossil. "
        f"Ages are in {analysis.time_unit}{offset}.",
        *([f"extant: {some(extant)}"] if extant else []),
        *first_lines([f"{taxon.name}: age {format_prior(taxon.age)}" for taxon in fossils], "fossils"),
    ]
