r"""A set of sites as short text in NEXUS notation, such as `1-90 93-300\3`."""

import numpy as np

from fbdmpi.files.sites import Mask


def site_text(sites: Mask) -> str:
    left = sites.copy()
    ranges: list[tuple[int, str]] = []
    for step, phase in ((1, 0), (3, 0), (3, 1), (3, 2)):
        view = left[phase::step]
        edges = np.flatnonzero(np.diff(view, prepend=False, append=False)).reshape(-1, 2)
        for start, end in edges[edges[:, 1] - edges[:, 0] > 2].tolist():
            first, last = phase + step * start + 1, phase + step * (end - 1) + 1
            ranges.append((first, f"{first}-{last}" + ("\\3" if step == 3 else "")))
            view[start:end] = False
    ranges += [(site, str(site)) for site in (np.flatnonzero(left) + 1).tolist()]
    return " ".join(text for _, text in sorted(ranges)) or "none"
