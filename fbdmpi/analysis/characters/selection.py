"""Which sites of which file each partition holds."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fbdmpi.analysis.characters.schemes import Part, check_count, find_matrix, parts, site_mask
from fbdmpi.analysis.refusal import NOT_IN_NAMES, Refusal, check_column_names
from fbdmpi.analysis.schema.file import AnalysisFile
from fbdmpi.analysis.schema.partitions import PartitionSection, Template
from fbdmpi.files.matrix import Matrix
from fbdmpi.files.sites import Mask, format_sites


@dataclass(frozen=True, eq=False)
class Selection:
    name: str
    section: PartitionSection
    keys: tuple[str, ...]  # where the section stands in the analysis file
    matrix: Matrix
    named: Mask  # its sites before any exclusion
    sites: Mask


def select_sites(file: AnalysisFile, matrices: list[Matrix], folder: Path, notes: list[str]) -> list[Selection]:
    if not matrices and file.partitions:
        raise Refusal(("partitions",), "there are no data to partition. List the files under `data`.")
    if file.exclude_sites is not None and len(matrices) != 1:
        raise Refusal(("exclude_sites",), "at the top level this needs exactly one data file. Put it in a partition.")
    is_named = isinstance(file.partitions, dict) and bool(file.partitions)
    if isinstance(file.partitions, dict) and is_named:
        selections = _named(file.partitions, matrices, folder)
    else:
        template = file.partitions if isinstance(file.partitions, Template) else None
        selections = _automatic(template, parts(template, matrices, folder, notes))
    check_count(len(selections))
    _check_rates(file, selections)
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
    check_count(len(sections))
    selections = []
    for name, section in sections.items():
        keys = ("partitions", name)
        matrix = find_matrix(section.file, folder, matrices, (*keys, "file"))
        sites = site_mask(section.sites, matrix, (*keys, "sites"))
        selections.append(Selection(name, section, keys, matrix, sites, sites))
    return selections


def _automatic(template: Template | None, found: list[Part]) -> list[Selection]:
    uses = Counter(part.name.lower() for part in found)
    keys = ("partitions",) if template else ("data",)
    selections = []
    for part in found:
        name, path = part.name, Path(part.matrix.source)
        if uses[name.lower()] > 1:
            name = f"{path.resolve().parent.name}_{path.name}" if name == path.stem else f"{path.stem}_{name}"
        name = NOT_IN_NAMES.sub("_", name).strip("_.+-") or "data"
        selections.append(Selection(name, _section(template, part), keys, part.matrix, part.sites, part.sites))
    if template and template.model and not any(selection.section.model is template.model for selection in selections):
        raise Refusal(("partitions", "model"), "this model fits the data type of no partition. Choose another.")
    return selections


def _section(template: Template | None, part: Part) -> PartitionSection:
    """Data that the template's model does not fit take only the keys that belong to no model."""
    section = PartitionSection.read(part.settings)
    if template is None:
        return section
    fits = not template.model or template.model.fits(part.matrix.kinds[part.sites])
    keys = PartitionSection.model_fields if fits else ("clock", "exclude_sites", "rate", "rate_concentration")
    return section.model_copy(update={key: getattr(template, key) for key in template.given(*keys)})


def _check_rates(file: AnalysisFile, selections: list[Selection]) -> None:
    for selection in selections if file.partition_rates == "equal" else ():
        for key in selection.section.given("rate", "rate_concentration"):
            raise Refusal((*selection.keys, key), "`partition_rates: equal` gives all partitions one rate. Remove one.")


def _after_exclusions(file: AnalysisFile, matrix: Matrix, own: list[Selection], notes: list[str]) -> list[Selection]:
    """Every site must be in one partition, or be excluded. `exclude_sites` replaces the EXSET only where it stands."""
    everywhere = site_mask(file.exclude_sites or "", matrix, ("exclude_sites",))
    as_in_file = [each for each in own if file.exclude_sites is None and each.section.exclude_sites is None]
    by_file = site_mask(matrix.excluded if as_in_file else "", matrix, ("data",))
    settled, taken = everywhere | by_file, np.zeros_like(by_file)
    result: list[Selection] = []
    for selection in own:
        left_out = site_mask(selection.section.exclude_sites or "", matrix, (*selection.keys, "exclude_sites"))
        sites = selection.named & ~everywhere & ~(by_file if selection in as_in_file else left_out)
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
    if (unused := by_file & ~taken).any():
        notes.append(
            f"{matrix.source}: the file itself (by EXSET, ELIMINATE or ccode) leaves out sites {_listed(unused)}."
        )
    return result


def _listed(sites: Mask) -> str:
    return format_sites(np.flatnonzero(sites), 8)
