"""The figures that a run has, each with its caption."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from fbdmpi.analysis.plain import Prior
from fbdmpi.calibrations import figure as calibration_figure
from fbdmpi.calibrations.calibration import calibrations_of
from fbdmpi.calibrations.effective import effective_prior
from fbdmpi.calibrations.review import Review, review
from fbdmpi.errors import InputError
from fbdmpi.model.priors import quantile, support
from fbdmpi.report import canvas, mixing_figures, time_figures
from fbdmpi.report.time_scale import CREDIT, TimeScale
from fbdmpi.report.tree_figure import MOST_NAMED, tree_figure
from fbdmpi.result import Result
from fbdmpi.summaries import curves
from fbdmpi.summaries.result_tables import age_columns
from fbdmpi.summaries.summary_tree import METHODS, Method
from fbdmpi.summaries.verdict import Verdict

MOST_AGES = 60  # rows of a figure
BAND = "Lines are medians and bands 95% HPD intervals."


@dataclass(frozen=True)
class Plate:
    name: str  # the stem of its files
    section: str
    caption: str
    draw: Callable[[], Figure]

    def figure(self, verdict: Verdict) -> Figure:
        with canvas.styled():
            drawn = self.draw()
            if not verdict.converged:
                canvas.warn(drawn, "NOT CONVERGED: do not rely on this figure yet")
        return drawn


def figure(result: Result, name: str, method: Method) -> Figure:
    found = {
        each.name: each for each in plates(result, method, review(result.store) if name == "calibrations" else None)
    }
    if name not in found:
        names = [*found, *["calibrations"] * bool(calibrations_of(result.analysis))]
        raise InputError(f"{result.store.folder} has no figure called {name}. Choose from {', '.join(names)}.")
    return found[name].figure(result.verdict)


def time_scale(result: Result) -> TimeScale:
    return TimeScale(result.analysis.time_unit, result.analysis.time_offset, f"Age{result.unit}")


def plates(result: Result, method: Method, calibrations: Review | None, prior: bool = True) -> Iterator[Plate]:
    yield from _tree_plates(result, method)
    if rates := _rates(result):
        caption = f"Rates through time. {BAND} A clock's is the mean rate of the branches that span each age."
        yield Plate("rates", "time", caption, partial(time_figures.rates_figure, rates, *_time_axis(result)))
    yield Plate("lineages", "time", f"Lineages through time in the sampled trees. {BAND}", partial(_lineages, result))
    ages = age_columns(result.store.header.columns)
    if len(result.extant) == len(result.analysis.taxa):
        ages.pop("extant_root_age", None)
    if prior and ages and result.analysis.partitions and not result.summary.state.settings.prior_only:
        caption = (
            "Ages without the characters (the prior that the tree model, fossils, calibrations and constraints give "
            "together) and with them. Each density is scaled to the same height."
        )
        caption += f" These are the first {MOST_AGES} of {len(ages):,} ages." * (len(ages) > MOST_AGES)
        yield Plate("ages", "prior", caption, partial(_ages, result, dict(list(ages.items())[:MOST_AGES])))
    if calibrations:
        caption = "Each calibration as it was given, the prior that results from all of them, and the posterior."
        yield Plate("calibrations", "prior", caption, partial(calibration_figure.draw, calibrations))
    yield from _mixing_plates(result)


def _tree_plates(result: Result, method: Method) -> Iterator[Plate]:
    everyone, extant = len(result.analysis.taxa), len(result.extant)
    groups = [("tree", None, everyone)] + [("extant_tree", "extant", extant)] * (1 < extant < everyone)
    for name, taxa, count in sorted(groups, key=lambda group: group[2] > MOST_NAMED):
        # The consensus of thousands of wandering fossils is a rake, which shows nothing without their names.
        shown: Method = "mcc" if count > MOST_NAMED and not taxa and extant < everyone else method
        caption = f"The {METHODS[shown]} of {'the' if taxa else 'all'} {count:,} {'extant ' * bool(taxa)}taxa. "
        if count > MOST_NAMED:
            caption += "They are too many to name: `fbdmpi summarize` writes the whole tree, or any part with `--taxa`."
        else:
            caption += "Nodes are at their median ages. Numbers are posterior probabilities under 0.95, where they fit."
            if not taxa and (result.tree(shown).ancestor_probability > 0.5).any():
                caption += " Diamonds are fossils that are sampled ancestors in most trees; open, if of no one clade."
        caption += " Fossils were pruned from each sampled tree first." * bool(taxa)
        caption += f" {CREDIT}" * time_scale(result).is_geological
        yield Plate(name, "trees", caption, partial(_tree, result, shown, taxa is not None))


def _tree(result: Result, method: Method, is_extant: bool) -> Figure:
    taxa = [result.analysis.taxa[taxon] for taxon in result.extant] if is_extant else result.analysis.taxa
    tree = result.tree(method, [taxon.name for taxon in taxa] if is_extant else None)
    ranges = {prior: _range(prior) for prior in {taxon.age for taxon in taxa}}
    by_taxon = np.array([ranges[taxon.age] for taxon in taxa])
    return tree_figure(tree, time_scale(result), by_taxon, result.clade_names(tree))


def _range(prior: Prior) -> tuple[float, float]:
    """Its bounds, or the central 95% of a prior that has no upper one."""
    return support(prior) if np.isfinite(support(prior)[1]) else (quantile(prior, 0.025), quantile(prior, 0.975))


def _time_axis(result: Result) -> tuple[TimeScale, float, float]:
    return time_scale(result), *curves.extent(result.posterior.few_trees)


def _rates(result: Result) -> list[tuple[str, curves.Curve]]:
    """With their titles, which may be alike."""
    analysis, per = result.analysis, time_scale(result).duration
    samples = dict(zip(result.store.header.columns, (trace.ravel() for trace in result.traces.columns()), strict=True))
    process = curves.process_rates(analysis, samples, _time_axis(result)[2])
    found = [(f"{name.capitalize()} (per lineage per {per})", curve) for name, curve in process.items()]
    for name, curve in curves.clock_rates(analysis, result.posterior).items():
        found.append((f"{canvas.label(name, 14) or 'Clock'} (substitutions per site per {per})", curve))
    return found


def _lineages(result: Result) -> Figure:
    trees = result.posterior.few_trees
    found = {"All taxa": curves.lineages(trees)}
    if 1 < len(result.extant) < len(trees.names):
        found["Extant taxa only"] = curves.lineages(trees.reduced(result.extant))
    return time_figures.lineages_figure(found, *_time_axis(result))


def _ages(result: Result, names: dict[str, str]) -> Figure:
    prior = effective_prior(result.store)
    posterior = dict(zip(result.store.header.columns, result.traces.columns(), strict=True))
    pairs = {name: (prior[column], posterior[column]) for column, name in names.items()}
    return time_figures.ages_figure(pairs, time_scale(result))


def _mixing_plates(result: Result) -> Iterator[Plate]:
    summary = result.summary
    caption = (
        "Values against the number of the sample, a colour for each run, with the burn-in shaded. They are the main "
        "columns and those that mix worst. A red title fails the stopping rule."
    )
    yield Plate("traces", "mixing", caption, partial(mixing_figures.traces_figure, summary, result.store))
    frequencies = result.traces.split_frequencies()
    if frequencies is not None and frequencies.size:
        caption = (
            "Split frequencies between runs, for the clades that reach 0.1 in some run. Runs that agree lie on the "
            f"line. The average standard deviation (ASDSF) is {summary.diagnosis.asdsf:.4f}."
        )
        yield Plate("splits", "mixing", caption, partial(mixing_figures.splits_figure, frequencies))
    if summary.state.settings.chains > 1:
        caption = "Swaps accepted between neighbouring chains, and each chain's heat. Chain 1 is the cold one."
        yield Plate("swaps", "mixing", caption, partial(mixing_figures.swaps_figure, summary.state.ladder))
