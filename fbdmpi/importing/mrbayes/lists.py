"""Lists of taxa, partitions or constraints: names, sets, numbers and ranges."""

import re
from collections.abc import Mapping

import numpy as np

from fbdmpi.errors import InputError
from fbdmpi.files.sites import Mask, parse_sites
from fbdmpi.files.text import QUOTED, suggestion, underscored, unquote

_SPACED_RANGE = re.compile(r"(?<=[\d.]) ?([-\\]) ?(?=[\d.])")
_ITEM = re.compile(rf"{QUOTED}|[^\s,()]+")


def key_of(name: str) -> str:
    """Letter case, quotes and spaces do not tell names apart."""
    return underscored(unquote(name.strip())).lower()


def members(text: str, what: str, count: int, named: Mapping[str, int | Mask], place: str) -> Mask:
    """`named` is by `key_of`."""
    found = np.zeros(count, dtype=bool)
    for item in _ITEM.findall(_SPACED_RANGE.sub(r"\1", " ".join(text.split()))):
        if (key := key_of(item)) in named:
            found[named[key]] = True
            continue
        try:
            found |= parse_sites(item, count, {})
        except ValueError:
            hint = suggestion(key, named) or f" Give a name, or numbers from 1 to {count}."
            raise InputError(f"{place}: there is no {what} {item}.{hint}") from None
    if not text.strip("() \t\n"):
        raise InputError(f"{place}: the list is empty. Name a {what}.")
    return found
