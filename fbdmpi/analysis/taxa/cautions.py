"""Tables of fossils that break the assumptions of the fossilized birth-death prior."""

import math
from collections import Counter

import numpy as np

from fbdmpi.analysis.plain import Analysis
from fbdmpi.analysis.plain.partitions import scored_taxa
from fbdmpi.analysis.priors.laws import support
from fbdmpi.analysis.priors.quantiles import quantile
from fbdmpi.files.text import some

FEWEST_CALIBRATIONS = 4  # fewer fossils fall into different clades by chance
ALONE = 0.8  # the share of all fossils that have no characters and a clade to themselves
TOO_YOUNG = 1 / 3  # of the age at which the splits should end
YOUNG_ROOT = 0.1  # the quantile of its prior that the root is taken to exceed


def cautions(analysis: Analysis) -> list[str]:
    return [*_one_fossil_a_clade(analysis), *_fossils_after_the_splits(analysis)] if analysis.fbd else []


def _one_fossil_a_clade(analysis: Analysis) -> list[str]:
    group = np.full(len(analysis.taxa), -1)  # the placement, or else the smallest clade, that holds each taxon
    named = (each for each in analysis.constraints if each.clade and not each.is_negative)
    clades = sorted((each.inside for each in named), key=len)
    for number, taxa in enumerate([*reversed(clades), *(each.taxa for each in analysis.placements)]):
        group[taxa] = number
    group[scored_taxa(analysis.partitions)] = -1
    fossils = group[[not taxon.is_extant for taxon in analysis.taxa]].tolist()
    alone = sum(count == 1 for number, count in Counter(fossils).items() if number >= 0)
    if alone < max(FEWEST_CALIBRATIONS, ALONE * len(fossils)):
        return []
    return [
        f"{alone} of the {len(fossils)} fossils have no characters and are the only one of their clade, as in a list "
        "of each clade's oldest fossil. The fossilized birth-death prior takes fossils for a random sample, and the "
        "oldest alone bias its dates badly (Matschiner 2019). List all the fossils, or use `prior: cladeage`, which is "
        "made for the oldest ones: see docs/node-dating.md."
    ]


def _fossils_after_the_splits(analysis: Analysis) -> list[str]:
    """A group that grew steadily from 2 species to all its living ones had the sampled number at the cutoff."""
    fbd, sampled = analysis.fbd, sum(taxon.is_extant for taxon in analysis.taxa)
    if fbd is None or not fbd.diversified or fbd.cutoff or sampled < 3 or not 0 < fbd.extant_fraction < 1:
        return []
    share = math.log(fbd.extant_fraction) / math.log(2 * fbd.extant_fraction / sampled)  # cutoff over root age
    spans = {taxon.name: support(taxon.age) for taxon in analysis.taxa if not taxon.is_extant}
    top = analysis.root_age or analysis.origin_age
    root = max([quantile(top, YOUNG_ROOT) if top else 0.0, *(low for low, _ in spans.values())])
    young = sorted((high, name) for name, (_, high) in spans.items() if high < TOO_YOUNG * share * root)
    if not young:
        return []
    return [
        "Diversified sampling puts every split and fossil before a cutoff. With this extant_fraction the splits should "
        f"end near age {share * root:.3g} or earlier, but younger fossils ({some(name for _, name in young)}) drag the "
        f"cutoff below {young[0][0]:g}, which distorts the rates and dates. Use `sampling: random`, or drop the "
        "fossils that are younger than the splits."
    ]
