"""Weak priors on the tree and the clocks, scaled to the ages that are known."""

import math

from fbdmpi.analysis.plain import TYPICAL_DEPTH
from fbdmpi.importing.bare.taxa import Census
from fbdmpi.importing.draft import Draft
from fbdmpi.importing.mcmctree.densities import Density

TYPICAL_TURNOVERS = 10  # lineages that follow each other over the span of an extinct group


def put_tree_prior(census: Census, calibrations: dict[int, Density], draft: Draft) -> float:
    """Returns the span of time that the priors are scaled to."""
    ages = census.fossil_ages + [(density.typical_age,) * 2 for density in calibrations.values()]
    oldest = max((high for _, high in ages), default=1.0)
    span = oldest - (0 if census.extant else min((low for low, _ in ages), default=0)) or oldest / 10 or 1.0
    draft.put(("tree", "prior"), "fbd" if census.fossil_ages else "birth_death")
    _put_root(max((low for low, _ in ages), default=None), calibrations.get(0), span, draft)
    if not census.extant:
        for key in ("speciation", "extinction", "fossil_rate"):
            draft.put(("tree", key), _lognormal(TYPICAL_TURNOVERS / span, 1.5))
        draft.put(("tree", "extant_fraction"), "1", comment="the group died out; 0 if survivors were not looked for")
        return span
    growth = math.log(max(census.extant + len(census.fossil_ages), 3)) / span
    draft.put(("tree", "diversification"), f"exponential(mean={growth:.2g})", comment="speciation minus extinction")
    draft.put(("tree", "turnover"), "beta(1, 1)", comment="extinction over speciation")
    if census.fossil_ages:
        draft.put(("tree", "fossil_proportion"), "beta(1, 1)", comment="the fossil rate over its sum with extinction")
    reason = f"1 says that the group has just these {census.extant} living species. Give their share of all."
    draft.choose(("tree", "extant_fraction"), "1", reason)
    draft.put(("tree", "sampling"), "random", comment="diversified if the living taxa were chosen to span the group")
    return span


def _put_root(minimum: float | None, calibration: Density | None, span: float, draft: Draft) -> None:
    keys = ("tree", "root_age")
    if calibration and calibration.name != "soft_minimum":
        draft.put(keys, calibration.prior, comment=calibration.written)
    elif minimum is None:
        draft.choose(
            keys,
            "1",
            "no file gives an age, so every taxon is taken to be alive and time is relative to the root. "
            "For dates, give `init` a table of the fossils' ages, or calibrate a clade.",
        )
    else:
        reason = f"a weak prior above the oldest known age, {minimum:g}. Use what is known of the group."
        draft.choose(keys, _lognormal(span / 2, 1, f", offset={minimum:.12g}"), reason)


def put_clocks(span: float, draft: Draft) -> None:
    partitions = draft.content.get("partitions", {}).values()
    names = {section["clock"] for section in partitions if isinstance(section, dict) and "clock" in section}
    for keys in (("clock",), *(("clocks", name) for name in names)):
        draft.put((*keys, "model"), "lognormal", comment="or strict, white_noise, gamma, autocorrelated")
        median = TYPICAL_DEPTH / span
        draft.put((*keys, "rate"), _lognormal(median, 2), comment=f"median {median:.2g}, 95% within a factor of 50")
        draft.put((*keys, "variance"), "exponential(mean=0.5)")


def _lognormal(median: float, sigma: float, more: str = "") -> str:
    return f"lognormal(mu={math.log(median):.2f}, sigma={sigma:g}{more})"
