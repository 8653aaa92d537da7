r"""Sets of sites in NEXUS notation, such as `1-10 20-.\3 cytb`, as masks over a file's sites."""

import re
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fbdmpi.files.text import QUOTED, some, suggestion, underscored, unquote

Mask = NDArray[np.bool_]

_ITEM = re.compile(
    r"(?P<first>\d{1,18}|\.)(?:\s*[-\u2013]\s*(?P<last>\d{1,18}|\.))?(?:\s*\\\s*(?P<step>\d{1,18}))?(?![^\s,])"
    rf"|{QUOTED}|[^\s,]+"
)


def parse_sites(text: str, count: int, charsets: Mapping[str, str]) -> Mask:
    """Raises ValueError, to which the caller adds the place."""
    mask = np.zeros(count, dtype=bool)
    unread = {name.lower(): members for name, members in charsets.items()}
    known = {*unread, "none"}
    pending = [text]
    while pending:
        for item in _ITEM.finditer(pending.pop()):
            name = underscored(unquote(item[0])).lower()
            if item["first"]:
                mask[_range(item, count)] = True
            elif name in unread:
                pending.append(unread.pop(name))
            elif name == "all":
                mask[:] = True
            elif name not in known:
                offer = f"its CHARSETs are {some(charsets)}" if charsets else "it has none in a SETS block"
                raise ValueError(
                    f"{item[0]} is neither a range such as 1-300\\3 nor a CHARSET of the file ({offer})."
                    + suggestion(name, charsets)
                )
    return mask


def _range(item: re.Match[str], count: int) -> slice:
    first, last = (count if end == "." else int(end) for end in (item["first"], item["last"] or item["first"]))
    step = int(item["step"] or 1)
    if first > last or step == 0 or (item["step"] and not item["last"]):
        raise ValueError(f"{item[0]} is not a range. Write first-last or first-last\\step.")
    if first < 1 or last > count:
        raise ValueError(f"{item[0]} lies outside the file's sites, which are numbered from 1 to {count}.")
    return slice(first - 1, last, step)


def format_sites(indices: NDArray[np.intp], most: int = 40) -> str:
    """Sorted indices from 0, as ranges that count from 1."""
    firsts, lasts = indices[np.diff(indices, prepend=-2) != 1] + 1, indices[np.diff(indices, append=-2) != 1] + 1
    ends = zip(firsts.tolist(), lasts.tolist(), strict=True)
    return some((f"{first}-{last}" if last > first else str(first) for first, last in ends), most)


def site_text(sites: Mask, offset: int = 0) -> str:
    r"""What `parse_sites` reads back, such as `1-90 93-300\3`, where `offset` sites come before those of the mask."""
    left = sites.copy()
    ranges: list[tuple[int, str]] = []
    for step, phase in ((1, 0), (3, 0), (3, 1), (3, 2)):
        view = left[phase::step]
        edges = np.flatnonzero(np.diff(view, prepend=False, append=False)).reshape(-1, 2)
        for start, end in edges[edges[:, 1] - edges[:, 0] > 2].tolist():
            first, last = (offset + phase + step * place + 1 for place in (start, end - 1))
            ranges.append((first, f"{first}-{last}" + ("\\3" if step == 3 else "")))
            view[start:end] = False
    ranges += [(site, str(site)) for site in (np.flatnonzero(left) + offset + 1).tolist()]
    return " ".join(text for _, text in sorted(ranges))
