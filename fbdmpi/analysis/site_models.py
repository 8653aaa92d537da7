"""The values that describe a partition's model in the analysis file."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import PlainValidator

from fbdmpi.analysis.plain import SimplexPrior
from fbdmpi.analysis.prior_text import parse_number, parse_simplex
from fbdmpi.files.matrix import MOST_STATES
from fbdmpi.files.text import NOT_SUPPORTED

MOST_CATEGORIES = 16

ModelName = Literal["JC", "K80", "F81", "HKY", "SYM", "GTR", "Mk"]
_MODELS: dict[str, ModelName] = {
    **{"jc": "JC", "k80": "K80", "f81": "F81", "hky": "HKY", "sym": "SYM", "gtr": "GTR", "mk": "Mk"},
    **{"jc69": "JC", "k2p": "K80", "hky85": "HKY"},
}
_PROTEIN_MODELS = ("lg", "wag", "jtt", "dayhoff", "poisson", "blosum62", "mtrev", "cprev")


def _frequencies(given: object) -> SimplexPrior | str:
    if str(given).lower() == "empirical":
        return "empirical"
    prior = parse_simplex(given, 4)
    if isinstance(given, list) and abs(sum(map(parse_number, given)) - 1) > 0.02:
        raise ValueError("the frequencies of A, C, G and T must sum to 1.")
    return prior


def _states(given: object) -> int | str:
    if str(given).lower() == "observed":
        return "observed"
    if given not in [str(count) for count in range(2, MOST_STATES + 1)]:
        raise ValueError(f"give observed, or a number of states from 2 to {MOST_STATES}.")
    return int(str(given))


@dataclass(frozen=True)
class SiteModel:
    name: ModelName
    categories: int
    has_invariant: bool


def _site_model(given: object) -> SiteModel:
    name, *extras = "".join(str(given).lower().split()).split("+")
    if name in _PROTEIN_MODELS:
        raise ValueError(f"models of proteins are {NOT_SUPPORTED}.")
    parts = re.fullmatch(r"(?:g(\d{0,4}))?(i)?", "".join(sorted(extras)))
    if name not in _MODELS or parts is None or "" in extras:
        raise ValueError(
            f"there is no model {given}. Choose JC, K80, F81, HKY, SYM, GTR or Mk, with +G (or +G8) and +I if wanted. "
            "For Mkv, use Mk with `coding: variable`."
        )
    categories = 1 if parts[1] is None else int(parts[1] or 4)
    if parts[1] is not None and not 2 <= categories <= MOST_CATEGORIES:
        raise ValueError(f"+G takes from 2 to {MOST_CATEGORIES} categories.")
    return SiteModel(_MODELS[name], categories, parts[2] is not None)


Exchangeabilities = Annotated[SimplexPrior, PlainValidator(lambda given: parse_simplex(given, 6))]
Frequencies = Annotated[SimplexPrior | Literal["empirical"], PlainValidator(_frequencies)]
States = Annotated[int | Literal["observed"], PlainValidator(_states)]
Model = Annotated[SiteModel, PlainValidator(_site_model)]
