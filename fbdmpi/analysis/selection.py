"""Which sites of which file each partition holds."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fbdmpi.analysis.refusal import NOT_IN_NAMES, Refusal, check_column_names
from fbdmpi.analysis.schema.file import AnalysisFile
from fbdmpi.analysis.schema.partitions import EachCharset, PartitionSection
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.sites import Mask, format_sites, parse_sites
from fbdmpi.files.text import some

MOST_PARTITIONS = 1000


@dataclass(frozen=True, eq=False)
class Selection:
    name: str
    section: PartitionSection
    keys: tuple[str, ...]  # where the section stands in the analysis file
    matrix: Matrix
    named: Mask  # its sites before any exclusion
    sites: Mask


def site_mask(text: str, matrix: Matrix, keys: tuple[str, ...]) -> Mask:
    try:
        return parse_sites(text, len(matrix.is_dna), matrix.charsets)
    except ValueError as error:
        raise Refusal(keys, f"in {matrix.source}, {error}") from None


def select_sites(file: AnalysisFile, matrices: list[Matrix], folder: Path, notes: list[str]) -> list[Selection]:
    if not matrices and file.partitions:
        raise Refusal(("partitions",), "there are no data to partition. List the files under `data`.")
    if file.exclude_sites is not None and len(matrices) != 1:
        raise Refusal(("exclude_sites",), "at the top level this needs exactly one data file. Put it in a partition.")
    is_named = isinstance(file.partitions, dict) and bool(file.partitions)
    if isinstance(file.partitions, dict) and is_named:
        selections = _named(file.partitions, matrices, folder)
    else:
        template = file.partitions if isinstance(file.partitions, EachCharset) else None
        selections = _automatic(template, matrices)
    if len(selections) > MOST_PARTITIONS:
        raise Refusal(("partitions",), f"there are more than the limit of {MOST_PARTITIONS} partitions. Merge some.")
    check_column_names("partitions", (selection.name for selection in selections))
    by_name: dict[str, Selection] = {}
    for matrix in matrices:
        own = [selection for selection in selections if selection.matrix is matrix]
        by_name |= {selection.name: selection for selection in _after_exclusions(file, matrix, own, notes)}
    kept = [by_name[s.name] for s in selections if is_named or by_name[s.name].sites.any()]
    if matrices and not kept:
        raise Refusal(("exclude_sites",), "every site is excluded. Exclude fewer, or remove `data`.")
    return kept


def _named(sections: dict[str, PartitionSection], matrices: list[Matrix], folder: Path) -> list[Selection]:
    by_path = {Path(matrix.source).resolve(): matrix for matrix in matrices}
    selections = []
    for name, section in sections.items():
        keys = ("partitions", name)
        matrix = by_path.get((folder / section.file).resolve()) if section.file else matrices[0]
        if matrix is None or (not section.file and len(matrices) > 1):
            files = some(matrix.source.removeprefix(f"{folder}/") for matrix in matrices)
            raise Refusal((*keys, "file"), f"name one of the files under `data`: {files}.")
        sites = site_mask(section.sites, matrix, (*keys, "sites"))
        selections.append(Selection(name, section, keys, matrix, sites, sites))
    return selections


def _automatic(template: EachCharset | None, matrices: list[Matrix]) -> list[Selection]:
    """One partition a CHARSET under `each`; otherwise, and in a file without any, one a data type."""
    if template and (keys := template.given("file", "sites")):
        raise Refusal(("partitions", keys[0]), "with `each`, the CHARSETs choose the sites. Remove this key.")
    if template and not any(matrix.charsets for matrix in matrices):
        raise Refusal(("partitions", "each"), "no data file has a CHARSET in a SETS block. Name the partitions here.")
    parts = [(matrix, name, sites) for matrix in matrices for name, sites in _parts(matrix, template is not None)]
    uses = Counter(name.lower() for _, name, _ in parts)
    selections = []
    for matrix, name, sites in parts:
        path = Path(matrix.source)
        if uses[name.lower()] > 1:
            name = f"{path.resolve().parent.name}_{path.name}" if name == path.stem else f"{path.stem}_{name}"
        section = template or PartitionSection.read({})
        if section.model and (section.model.name != "Mk") != matrix.is_dna[sites].all():
            shared = section.given("clock", "exclude_sites")
            section = PartitionSection.read({key: getattr(section, key) for key in shared})
        name = NOT_IN_NAMES.sub("_", name).strip("_.+-") or "data"
        selections.append(Selection(name, section, ("partitions",) if template else ("data",), matrix, sites, sites))
    if template and not any(selection.section is template for selection in selections):
        raise Refusal(("partitions", "model"), "this model fits the data type of no CHARSET. Choose another.")
    return selections


def _parts(matrix: Matrix, by_charset: bool) -> list[tuple[str, Mask]]:
    if by_charset and matrix.charsets:
        return [(name, site_mask(text, matrix, ("partitions", "each"))) for name, text in matrix.charsets.items()]
    stem = Path(matrix.source).stem
    if matrix.is_dna.all() or not matrix.is_dna.any():
        return [(stem, np.ones_like(matrix.is_dna))]
    return [(f"{stem}_morphology", ~matrix.is_dna), (f"{stem}_dna", matrix.is_dna)]


def _after_exclusions(file: AnalysisFile, matrix: Matrix, own: list[Selection], notes: list[str]) -> list[Selection]:
    """Every site must be in one partition, or be excluded."""
    if file.exclude_sites is not None:
        excluded = site_mask(file.exclude_sites, matrix, ("exclude_sites",))
    elif any(selection.section.exclude_sites is not None for selection in own):
        excluded = np.zeros_like(matrix.is_dna)
    else:
        excluded = site_mask(matrix.excluded, matrix, ("data",))
        if excluded.any():
            notes.append(f"{matrix.source}: its own EXSET or ELIMINATE leaves out sites {_listed(excluded)}.")
    settled, taken = excluded.copy(), np.zeros_like(excluded)
    result: list[Selection] = []
    for selection in own:
        left_out = site_mask(selection.section.exclude_sites or "", matrix, (*selection.keys, "exclude_sites"))
        sites = selection.named & ~excluded & ~left_out
        if (sites & taken).any():
            other = next(other for other in result if (other.sites & sites).any())
            raise Refusal(
                (*selection.keys, "sites"),
                f"sites {_listed(other.sites & sites)} of {matrix.source} are in both {other.name} and "
                f"{selection.name}. Name partitions that hold each site once.",
            )
        taken |= sites
        settled |= sites | left_out
        result.append(replace(selection, sites=sites))
    if not settled.all():
        raise Refusal(
            ("partitions",),
            f"sites {_listed(~settled)} of {matrix.source} are in no partition. Add them to one, or to exclude_sites.",
        )
    return result


def _listed(sites: Mask) -> str:
    return format_sites(np.flatnonzero(sites), 8)
