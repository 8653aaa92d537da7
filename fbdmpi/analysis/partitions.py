"""A partition's characters and the priors of its model."""

from collections.abc import Mapping

import numpy as np

from fbdmpi.analysis.domains import POSITIVE, PROPORTION
from fbdmpi.analysis.morphology import Cells, Characters, mk_characters
from fbdmpi.analysis.plain import Partition, SimplexPrior
from fbdmpi.analysis.refusal import Refusal
from fbdmpi.analysis.selection import Selection
from fbdmpi.analysis.site_models import SiteModel
from fbdmpi.analysis.taxa import DROPPED, Roster
from fbdmpi.files.text import suggestion

MOST_CELLS = 10**9  # taxa times sites

_SHAPE = POSITIVE.parse("exponential(rate=1)")
_INVARIANT = PROPORTION.parse("uniform(0, 1)")
_KAPPA = POSITIVE.parse("beta_prime(1, 1)")
_OWN_KEYS = {
    "JC": (),
    "K80": ("kappa",),
    "F81": ("frequencies",),
    "HKY": ("kappa", "frequencies"),
    "SYM": ("exchangeabilities",),
    "GTR": ("exchangeabilities", "frequencies"),
    "Mk": ("coding", "ordered", "states"),
}


def resolve_partitions(
    selections: list[Selection], roster: Roster, clocks: Mapping[str, object], notes: list[str]
) -> tuple[Partition, ...]:
    height = 1 + max((roster.index[name] for selection in selections for name in selection.matrix.taxa), default=0)
    cells = height * sum(int(selection.sites.sum()) for selection in selections)
    if cells > MOST_CELLS:
        raise Refusal(("data",), f"taxa times sites is {cells:,}, above the limit of {MOST_CELLS:,}. Use fewer.")
    for selection in selections:
        if (name := selection.section.clock) and name not in clocks:
            hint = suggestion(name, clocks) or " Define it there."
            raise Refusal((*selection.keys, "clock"), f"there is no clock {name} under `clocks`.{hint}")
    return tuple(_partition(selection, roster, height, notes) for selection in selections)


def _partition(selection: Selection, roster: Roster, height: int, notes: list[str]) -> Partition:
    section, model = selection.section, _model(selection)
    rows = np.array([roster.index[name] for name in selection.matrix.taxa])
    scored = selection.matrix.cells[np.ix_(rows != DROPPED, selection.sites)]
    if np.count_nonzero(scored.any(axis=1)) < 2:
        raise Refusal(selection.keys, f"{selection.name} has data for fewer than two taxa. Leave its sites out.")
    if model.name == "Mk":
        characters = mk_characters(selection, scored, notes)
    else:
        characters = Characters(scored, np.full(scored.shape[1], 4, np.int32), np.zeros(scored.shape[1], bool))
    cells = np.zeros((height, len(characters.states)), dtype=np.uint32)
    cells[rows[rows != DROPPED]] = characters.cells
    own = _OWN_KEYS[model.name]
    return Partition(
        name=selection.name,
        cells=cells,
        states=characters.states,
        ordered=characters.ordered,
        model=model.name,
        coding=section.coding if model.name == "Mk" else "all",
        categories=model.categories,
        clock=section.clock,
        shape=(section.shape or _SHAPE) if model.categories > 1 else None,
        invariant=(section.invariant or _INVARIANT) if model.has_invariant else None,
        kappa=(section.kappa or _KAPPA) if "kappa" in own else None,
        exchangeabilities=(section.exchangeabilities or _flat(6)) if "exchangeabilities" in own else None,
        frequencies=_frequencies(selection, scored) if "frequencies" in own else None,
    )


def _model(selection: Selection) -> SiteModel:
    section, keys = selection.section, selection.keys
    is_dna = selection.matrix.is_dna[selection.sites]
    if not len(is_dna):
        raise Refusal((*keys, "sites"), "the partition has no sites that are not excluded. Remove it.")
    if is_dna.any() and not is_dna.all():
        raise Refusal((*keys, "sites"), f"{selection.name} holds both DNA and morphology. Give each a partition.")
    model = section.model or SiteModel("GTR" if is_dna[0] else "Mk", 4, has_invariant=False)
    if (model.name != "Mk") != is_dna[0]:
        cure = "DNA. Choose JC, K80, F81, HKY, SYM or GTR." if is_dna[0] else "morphology. Choose Mk."
        raise Refusal((*keys, "model"), f"{model.name} does not fit these sites, which are {cure}")
    for key in section.given("kappa", "exchangeabilities", "frequencies", "coding", "ordered", "states"):
        if key not in _OWN_KEYS[model.name] and (key, section.coding) != ("coding", "all"):
            owners = ", ".join(name for name, own in _OWN_KEYS.items() if key in own)
            raise Refusal((*keys, key), f"{model.name} has no {key}. Remove it, or choose one of {owners}.")
    for key, extra, is_there in (("shape", "+G", model.categories > 1), ("invariant", "+I", model.has_invariant)):
        if section.given(key) and not is_there:
            raise Refusal((*keys, key), f"this belongs to {extra}. Add that to the model, or remove this key.")
    if model.name == "Mk" and model.has_invariant and section.coding != "all":
        raise Refusal(
            (*keys, "model"),
            f"+I needs constant characters, which coding {section.coding} rules out. Use `coding: all`, or drop +I.",
        )
    return model


def _flat(size: int) -> SimplexPrior:
    return SimplexPrior((1.0,) * size, is_fixed=False)


def _frequencies(selection: Selection, cells: Cells) -> SimplexPrior:
    given = selection.section.frequencies
    if not isinstance(given, str):
        return given or _flat(4)
    counts = [int(np.count_nonzero(cells == 1 << base)) for base in range(4)]
    if 0 in counts:
        raise Refusal(
            (*selection.keys, "frequencies"),
            f"{selection.name} has no {'ACGT'[counts.index(0)]}, so its empirical frequency is 0. Use dirichlet(1).",
        )
    return SimplexPrior(tuple(count / sum(counts) for count in counts), is_fixed=True)
