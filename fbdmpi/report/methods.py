"""A paragraph for a paper's methods. It cites only what the analysis used."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import resources

from fbdmpi.analysis.describe.partitions import model_name
from fbdmpi.analysis.plain import Analysis, BirthDeath, FossilizedBirthDeath, Partition, Prior, Taxon
from fbdmpi.analysis.plain.partitions import scored_taxa
from fbdmpi.analysis.priors.text import format_number, format_prior
from fbdmpi.calibrations.review import Review
from fbdmpi.files.text import counted
from fbdmpi.result import Result
from fbdmpi.summaries.summary_tree import METHODS, Method

MOST_LISTED = 10
CLOCKS = {
    "strict": ("a strict clock", ""),
    "white_noise": ("a white-noise relaxed clock", "Lepage et al. 2007"),
    "lognormal": ("an uncorrelated lognormal relaxed clock", "Drummond et al. 2006"),
    "gamma": ("an uncorrelated gamma relaxed clock", "Lepage et al. 2007"),
    "autocorrelated": ("an autocorrelated lognormal relaxed clock", "Thorne and Kishino 2002"),
    "dirichlet_process": ("a Dirichlet-process clock", "Heath et al. 2012"),
}
MODELS = {"Mk": "Lewis 2001", "LG": "Le and Gascuel 2008", "WAG": "Whelan and Goldman 2001", "JTT": "Jones et al. 1992"}
CALIBRATIONS = {
    "soft": "Soft bounds follow Yang and Rannala 2006.",
    "cladeage": "CladeAge densities were derived from each clade's oldest fossil (Matschiner et al. 2017).",
}


@dataclass(frozen=True)
class Methods:
    paragraph: str
    references: tuple[str, ...]
    brief: str  # the tree prior and the clock, in a few words


def methods(result: Result, method: Method, review: Review | None = None) -> Methods:
    analysis = result.analysis
    if result.summary.state.settings.prior_only:
        analysis = replace(analysis, partitions=())
    model = (_characters(analysis), _tree(analysis), _calibrations(analysis, review), _clocks(analysis))
    parts = (_program(result), *model, _sampling(result))
    ending = f"Ages are posterior medians with 95% highest posterior density (HPD) intervals, on the {METHODS[method]}."
    paragraph = " ".join([*(sentence for part in parts for sentence in part), ending])
    paragraph = re.sub(
        r"(?:(?<==)|(?<=fixed at ))\d+\.\d{7,}", lambda long: f"{float(long[0]):.5g}", paragraph
    )  # a rate of 1 / 81
    lines = resources.files(__package__).joinpath("references.tsv").read_text("utf-8").splitlines()
    cited = tuple(full for key, full in (line.split("\t") for line in lines) if key in paragraph)
    return Methods(paragraph, cited, _brief(result))


def conflicting(review: Review | None) -> list[str]:
    """Of only two calibrations neither can be named the culprit, but their conflict is one all the same."""
    return [check.name for check in review.checks if check.is_alarm or check.is_culprit] if review else []


def _listed(items: Iterable[str]) -> str:
    words = list(items)
    if len(words) > MOST_LISTED:
        words[MOST_LISTED - 1 :] = [f"{len(words) - MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _taxa(taxa: Sequence[Taxon]) -> str:
    extant = sum(taxon.is_extant for taxon in taxa)
    kinds = (extant, "extant taxon", "extant taxa"), (len(taxa) - extant, "fossil", "fossils")
    return _listed(counted(*kind) for kind in kinds if kind[0])


def _unit(unit: str) -> str:
    """To follow a number."""
    return f" times {unit}" if unit[:1].isdigit() else f" {unit}".rstrip()


def _given(prior: Prior, unit: str = "") -> str:
    """The predicate of a sentence on a parameter."""
    if prior.is_fixed:
        return f"was fixed at {format_prior(prior)}{_unit(unit)}"
    return f"had the prior {format_prior(prior)}{f', in units of {unit}' * bool(unit)}"


def _brief(result: Result) -> str:
    analysis = result.analysis
    words = ["waiting times" if analysis.wait else "uniform"]
    if process := analysis.fbd or analysis.birth_death:
        name = "FBD" if analysis.fbd else "birth-death"
        words = [f"skyline {name}" if any(rate.shifts for rate in process.rates) else name]
        words += ["diversified" if process.diversified else "random"]
    clocks = dict.fromkeys(f"{clock.model.replace('_', ' ')} clock" for clock in analysis.clocks)
    return ", ".join([*words, *(["prior only"] if result.summary.state.settings.prior_only else clocks)])


def _program(result: Result) -> Iterator[str]:
    versions, taxa = result.summary.state.versions, _taxa(result.analysis.taxa)
    used = _listed(dict.fromkeys([result.store.header.versions["fbdmpi"], versions["fbdmpi"]]))
    libraries = ", ".join(f"{name} {version}" for name, version in versions.items() if name != "fbdmpi")
    yield f"We dated a phylogeny of {taxa} with fbdmpi {used}{f' ({libraries})' * bool(libraries)}."


def _characters(analysis: Analysis) -> Iterator[str]:
    if not (partitions := analysis.partitions):
        yield "No characters were used, so the results are those of the prior."
        return
    models: dict[str, list[Partition]] = {}
    for partition in partitions:
        models.setdefault(_model(partition), []).append(partition)
    described = (f"{model} for {_listed(each.name for each in group)}" for model, group in models.items())
    yield (
        f"The {sum(len(each.states) for each in partitions):,} characters were in "
        f"{counted(len(partitions), 'partition')}: {'; '.join(described)}."
    )
    kinds = ["discrete gamma (+G; Yang 1994)"] * any(each.shape and not each.is_lognormal for each in partitions)
    kinds += ["discrete lognormal (+LN)"] * any(each.shape and each.is_lognormal for each in partitions)
    if kinds:
        yield f"Rates across characters were {' or '.join(kinds)}."
    if any(each.invariant for each in partitions):
        yield "A share of the sites was invariant (+I)."
    if len({each.clock for each in partitions}) < len(partitions):
        rates = "had their own relative rates" if analysis.relative_rates else "had equal rates"
        yield f"Partitions of one clock {rates}."
    if count := sum(not analysis.taxa[taxon].is_extant for taxon in scored_taxa(partitions)):
        is_total = len({each.model in ("Mk", "Binary") for each in partitions}) > 1
        source = " (total-evidence dating; Ronquist et al. 2012)" * is_total
        yield f"Characters were scored for {counted(count, 'fossil')}{source}."


def _model(partition: Partition) -> str:
    name = model_name(partition)
    notes = [MODELS[partition.model]] if partition.model in MODELS else []
    coding, as_mrbayes, _ = partition.coding.partition("_mrbayes")
    notes += [f"{coding} coding{' as in MrBayes' * bool(as_mrbayes)}"] * (coding != "all")
    notes += [f"{int(partition.ordered.sum()):,} ordered"] * bool(partition.ordered.any())
    return f"{name} ({'; '.join(notes)})" if notes else name


def _tree(analysis: Analysis) -> Iterator[str]:
    if analysis.fbd:
        yield from _fbd(analysis.fbd, analysis)
    elif analysis.birth_death:
        way = "conditioned on any calibrated ages (Yang and Rannala 2006)"
        way = way if analysis.birth_death.conditional else "multiplied by any calibrations"
        yield f"The tree prior was the birth-death process (Yang and Rannala 1997), {way}."
        yield from _process(analysis.birth_death)
    elif analysis.wait:
        own = ", unless it had its own" * any(clade.wait for clade in analysis.clades)
        yield f"Each node was older than its oldest child by {format_prior(analysis.wait)}{own} (Rannala 2016)."
    else:
        yield "The tree had the uniform prior (Ronquist et al. 2012)."
    for name, age in (("root", analysis.root_age), ("origin", analysis.origin_age)):
        if age:
            yield f"The age of the {name} {_given(age, analysis.time_unit)}."
    if uncertain := sum(not taxon.age.is_fixed for taxon in analysis.taxa):
        yield f"The ages of {counted(uncertain, 'fossil')} were sampled from their priors with the other parameters."
    if analysis.localities:
        yield f"Fossils shared their age within {counted(len(analysis.localities), 'locality', 'localities')}."
    if placed := [analysis.taxa[taxon] for placement in analysis.placements for taxon in placement.taxa]:
        yield f"The positions of {_taxa(placed)} were sampled within their assigned clades."
    forbidden = sum(each.is_negative for each in analysis.constraints)
    if required := len(analysis.constraints) - forbidden:
        yield f"The topology was constrained at {counted(required, 'node')}."
    if forbidden:
        yield f"We ruled out {counted(forbidden, 'clade')}."


def _fbd(fbd: FossilizedBirthDeath, analysis: Analysis) -> Iterator[str]:
    ancestors = (
        "with sampled ancestors (Gavryushkina et al. 2014)" if fbd.sampled_ancestors else "without sampled ancestors"
    )
    yield f"The tree prior was the fossilized birth-death process (Stadler 2010; Heath et al. 2014), {ancestors}."
    if shifts := sorted({shift for rate in fbd.rates for shift in rate.shifts}, reverse=True):
        ages = f"{_listed(map(format_number, shifts))}{_unit(analysis.time_unit)}"
        yield f"Its rates were piecewise constant, with shifts at {ages} (Gavryushkina et al. 2014; Zhang et al. 2016)."
    if fbd.horizons:
        ages = f"{_listed(format_number(age) for age, _ in fbd.horizons)}{_unit(analysis.time_unit)}"
        yield f"Lineages were also sampled at horizons of {ages}."
    yield from _process(fbd)


def _process(process: FossilizedBirthDeath | BirthDeath) -> Iterator[str]:
    with_fossils = "; Zhang et al. 2016" * isinstance(process, FossilizedBirthDeath)
    scheme = f"diversified (Höhna et al. 2011{with_fossils})" if process.diversified else "random"
    yield f"Sampling of extant species was {scheme}, with a fraction of {format_number(process.extant_fraction)}."
    if process.cutoff:
        yield f"Its cutoff was fixed at an age of {format_number(process.cutoff)}."
    priors = []
    for rate in process.rates:
        ceiling = 1.0 if rate.name in ("turnover", "fossil_proportion") else math.inf
        texts = [format_prior(prior, ceiling) for prior in rate.priors]
        text = texts[0] if len(set(texts)) == 1 else f"{_listed(texts)}, oldest first"
        priors.append(f"{rate.name.replace('_', ' ')}, {text}")
    yield f"The priors of the process were: {'; '.join(priors)}."


def _calibrations(analysis: Analysis, review: Review | None) -> Iterator[str]:
    given = [
        f"{part}{clade.name}, {format_prior(age)}"
        for clade in analysis.clades
        for part, age in (("", clade.age), ("the stem of ", clade.stem_age))
        if age
    ]
    if len(given) > MOST_LISTED:
        yield f"There were {len(given):,} node calibrations."
    elif given:
        yield f"Nodes were calibrated as follows: {'; '.join(given)}."
    ages = [analysis.root_age, *(age for clade in analysis.clades for age in (clade.age, clade.stem_age))]
    families = {age.family.partition("_")[0] for age in ages if age}
    yield from (sentence for family, sentence in CALIBRATIONS.items() if family in families)
    if "hierarchical" in families:
        yield (
            "The rates of the hierarchical calibrations shared a Dirichlet process of concentration "
            f"{analysis.calibration_concentration:.4g} (Heath 2012)."
        )
    if given and review:
        yield "Calibrations were compared with the prior that they induce (Rannala 2016)."
    if review and review.checks:
        found = f"a conflict at {_listed(names)}" if (names := conflicting(review)) else "no conflict"
        yield f"Leaving calibrations out in turn showed {found}."


def _clocks(analysis: Analysis) -> Iterator[str]:
    def users(clock: str) -> str:
        return _listed(each.name for each in analysis.partitions if each.clock == clock)

    for place, clock in enumerate(analysis.clocks[:MOST_LISTED] if analysis.partitions else ()):
        name, source = CLOCKS[clock.model]
        priors = {"rate": clock.rate, "variance": clock.variance, "concentration": clock.concentration}
        said = {key: _given(prior) for key, prior in priors.items() if prior}
        for key, owner in clock.links:  # no partition need use the owner itself
            if first := next((other for other in analysis.clocks[:place] if other.owner(key) == owner), None):
                said[key] = f"was shared with {users(first.name)}"
        words = {"rate": "rate" + " per root age" * clock.per_root_age, "variance": clock.variance_scale}
        given = _listed(f"whose {words.get(key, key).replace('_', ' ')} {text}" for key, text in said.items())
        whose = f" of {users(clock.name)}" * (len(analysis.clocks) > 1)
        yield f"Branch rates{whose} followed {name}{f' ({source})' * bool(source)}, {given}."
    if analysis.partitions and (more := len(analysis.clocks[MOST_LISTED:])):
        yield f"The other partitions had {counted(more, 'more clock')}."


def _sampling(result: Result) -> Iterator[str]:
    summary, settings, diagnosis = result.summary, result.summary.state.settings, result.summary.diagnosis
    chains = f" of {settings.chains} Metropolis-coupled chains (Altekar et al. 2004)" * (settings.chains > 1)
    yield (
        f"We drew {summary.samples:,} samples in {'each of ' * (settings.runs > 1)}"
        f"{counted(settings.runs, 'MCMC run')}{chains} from seed {settings.seed}, and discarded the first "
        f"{summary.burn_in:,} as burn-in."
    )
    if not summary.converged:
        yield f"THE ANALYSIS HAS NOT CONVERGED: {'; '.join(diagnosis.faults)}."
    elif diagnosis.slowest:
        rhat = math.ceil(diagnosis.largest_rhat * 1e4) / 1e4
        splits = f"; the average standard deviation of split frequencies was {diagnosis.asdsf or 0:.4f}"
        yield (
            f"Every effective sample size was at least {int(diagnosis.slowest.ess):,} and every rank-normalised R-hat "
            f"at most {rhat:.4f} (Vehtari et al. 2021){splits * (diagnosis.asdsf is not None)}."
        )
