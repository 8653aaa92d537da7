"""The partitions that the data's own sets, or a partition file, make."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fbdmpi.analysis.characters.site_models import OWN_KEYS, site_model
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.schema.partitions import Template
from fbdmpi.files.matrix import Kind, Matrix
from fbdmpi.files.partition_file import Subset, read_partition_file
from fbdmpi.files.sites import Mask, parse_sites
from fbdmpi.files.text import NOT_SUPPORTED, some, underscored

MOST_PARTITIONS = 1000

# What RAxML and IQ-TREE write for a type of data, and the model that stands for it.
_TYPES = {"dna": "gtr", "dnax": "gtr", "dnaf": "gtr", "aa": "lg", "bin": "binary", "binx": "binary", "gtr2": "binary"}
_TYPES |= {"multi": "mk", "morph": "mk"}


@dataclass(frozen=True, eq=False)
class Part:
    matrix: Matrix
    name: str
    sites: Mask
    settings: dict[str, str] = field(default_factory=dict)  # from a partition file, as keys of a partition


def site_mask(text: str, matrix: Matrix, keys: tuple[str, ...]) -> Mask:
    try:
        return parse_sites(text, len(matrix.kinds), matrix.site_sets)
    except ValueError as error:
        raise Refusal(keys, f"in {matrix.source}, {error}") from None


def check_count(partitions: int) -> None:
    if partitions > MOST_PARTITIONS:
        raise Refusal(("partitions",), f"there are more than the limit of {MOST_PARTITIONS} partitions. Merge some.")


def find_matrix(file: str | None, folder: Path, matrices: list[Matrix], keys: tuple[str, ...]) -> Matrix:
    if not file and len(matrices) == 1:
        return matrices[0]
    path = (folder / (file or "")).resolve()
    for matrix in sorted(matrices, key=lambda matrix: not matrix.source.endswith(path.name)):
        if Path(matrix.source).resolve() == path:
            return matrix
    files = some(matrix.source.removeprefix(f"{folder}/") for matrix in matrices)
    raise Refusal(keys, f"name one of the files under `data`: {files}.")


def parts(template: Template | None, matrices: list[Matrix], folder: Path, notes: list[str]) -> list[Part]:
    """A file that the template does not divide has one part a data type."""
    found = _divided(template, matrices, folder, notes) if template else []
    return [part for matrix in matrices for part in [p for p in found if p.matrix is matrix] or _by_type(matrix)]


def _by_type(matrix: Matrix) -> list[Part]:
    stem, kinds = Path(matrix.source).stem, [Kind(kind) for kind in np.unique(matrix.kinds)]
    names = [f"{stem}_{kind.label.lower()}" for kind in kinds] if len(kinds) > 1 else [stem]
    return [Part(matrix, name, matrix.kinds == kind) for name, kind in zip(names, kinds, strict=True)]


def _divided(template: Template, matrices: list[Matrix], folder: Path, notes: list[str]) -> list[Part]:
    if len(template.given("each", "scheme")) != 1:
        raise Refusal(("partitions",), "give either `each: charset` or `scheme`.")
    if template.scheme is None:
        keys, named = ("partitions", "each"), [(matrix, tuple(matrix.charsets.items())) for matrix in matrices]
    else:
        keys, wanted = ("partitions", "scheme"), underscored(template.scheme).lower()
        named = [(m, subsets) for m in matrices for name, subsets in m.schemes.items() if name.lower() == wanted]
    is_file = template.scheme is not None and not named
    for key in template.given("sites", *([] if is_file else ["file"])):
        raise Refusal(("partitions", key), f"with `{keys[1]}`, the data's sets choose the sites. Remove this key.")
    if is_file:
        return _from_file(folder / str(template.scheme), template, matrices, folder, notes)
    count = sum(len(subsets) for _, subsets in named)
    if not count:
        raise Refusal(keys, "no data file has a CHARSET in a SETS block. Name the partitions here.")
    check_count(count)
    return [Part(matrix, name, site_mask(text, matrix, keys)) for matrix, subsets in named for name, text in subsets]


def _from_file(path: Path, template: Template, matrices: list[Matrix], folder: Path, notes: list[str]) -> list[Part]:
    keys = ("partitions", "scheme")
    if not path.is_file():
        schemes = some(name for matrix in matrices for name in matrix.schemes) or "none"
        raise Refusal(keys, f"there is no file {path}, and no such scheme in the data, which have {schemes}.")
    subsets = read_partition_file(path)
    check_count(len(subsets))
    # RAxML's own files name no rates across sites, which its command line sets.
    rates = "" if any("+" in subset.model for subset in subsets) else "+g"
    found = []
    for subset in subsets:
        if subset.file:
            matrix = find_matrix(subset.file, path.parent, matrices, keys)
        else:
            matrix = find_matrix(template.file, folder, matrices, ("partitions", "file"))
        try:
            sites = parse_sites(subset.sites, len(matrix.kinds), {})
            has_own_model = subset.model and not (template.model and template.model.fits(matrix.kinds[sites]))
            found.append(Part(matrix, subset.name, sites, _settings(subset, rates) if has_own_model else {}))
        except ValueError as error:
            raise Refusal(keys, f"{subset.place}: {error}") from None
    if any("{" in subset.model for subset in subsets):
        notes.append(f"{path}: the values in braces are not used: the parameters of its models are estimated.")
    return found


def _settings(subset: Subset, rates: str) -> dict[str, str]:
    """A model of RAxML or IQ-TREE in our words."""
    name, *extras = re.sub(r"\{[^{}]*\}", "", subset.model).lower().split("+")
    if name.startswith("asc_"):
        name, extras = name.removeprefix("asc_"), [*extras, "asc"]
    if protein := re.fullmatch(r"(lg|wag|jtt)([fx])", name):
        name, extras = protein[1], [*extras, "f" if protein[2] == "f" else "fo"]
    name = re.sub(r"^multi[0-9]+_mk$", "mk", name)
    settings = {"model": _TYPES.get(name, name) + (rates or ("+g" if name in _TYPES and not extras else ""))}
    if _TYPES.get(name) == "binary":
        settings["coding"] = "all"
    for extra in extras:
        if extra in ("asc", "asc_lewis"):
            settings["coding"] = "variable"
        elif extra in ("f", "fc", "fo", "fe", "fq"):
            settings["frequencies"] = {"fo": "dirichlet(1)", "fe": "equal", "fq": "equal"}.get(extra, "empirical")
        else:
            settings["model"] += "+" + re.sub(r"^(g[0-9]*)m$|^(i)[oc]$", r"\1\2", extra)
    try:
        own = OWN_KEYS[site_model(settings["model"]).name]
    except ValueError:
        own = None
    if own is None or ("coding" in settings and "coding" not in own):
        raise ValueError(f"the model {subset.model} is {NOT_SUPPORTED}. Change it, or give `model` beside `scheme`.")
    return {key: value for key, value in settings.items() if key == "model" or key in own}
