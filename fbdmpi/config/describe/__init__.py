"""The model in plain text, with every default filled in."""

from fbdmpi.config.describe.partitions import describe_partition
from fbdmpi.config.describe.taxa import describe_taxa, first_lines
from fbdmpi.io.durations import format_duration
from fbdmpi.io.text import some
from fbdmpi.models.clocks import CLOCKS
from fbdmpi.models.clocks.base import pooled
from fbdmpi.models.trees import TREE_PRIORS, hierarchical, treeless
from fbdmpi.spec import RHAT_LIMIT, Analysis, Clade, Clock, Prior, Settings
from fbdmpi.spec.priors.dirichlet import expected_categories
from fbdmpi.spec.priors.text import format_prior


def describe(analysis: Analysis) -> str:
    """Without `analysis.notes`, which the caller shows."""
    sections = {
        "Taxa": describe_taxa(analysis),
        "Partitions": [line for partition in analysis.partitions for line in describe_partition(partition, analysis)],
        "Clocks": [*map(_clock, analysis.clocks), *_pools(analysis)],
        "Tree": _tree(analysis),
        "Clades": _clades(analysis),
        "Sampling": _settings(analysis.settings, treeless.applies(analysis)),
    }
    blocks = ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
    return "\n\n".join([f"Analysis {analysis.source}", *blocks])


def _clock(clock: Clock) -> str:
    options = "".join(f", {key} {text}" for key, text in CLOCKS.of(clock.model).as_written().items())
    shared = "".join(f"; its {key} is that of {owner or 'clock'}" for key, owner in clock.links)
    return f"{clock.name or 'clock'}: {clock.model.name}{options}{shared}"


def _pools(analysis: Analysis) -> list[str]:
    by_name = {clock.name: clock for clock in analysis.clocks}
    lines = []
    for (key, prior), names in pooled({name: CLOCKS.of(each.model) for name, each in by_name.items()}).items():
        owners = [owner or "clock" for owner in dict.fromkeys(by_name[name].owner(key) for name in names)]
        lines += [f"one joint prior {format_prior(prior)} on the {key} of {some(owners)}"] if owners[1:] else []
    return lines


def _tree(analysis: Analysis) -> list[str]:
    model = TREE_PRIORS.of(analysis.tree_prior)
    ages = [f"{key}: {format_prior(age)}" for key in model.top_ages if (age := getattr(analysis, key))]
    lines = [f"prior: {model.title}", *ages, *model.lines(), *_hyperprior(analysis)]
    fixed = sum(constraint.clade is None for constraint in analysis.constraints)
    lines += [f"topology: {fixed} nodes are fixed"] if fixed else []
    return [*lines, f"start: {analysis.start.source if analysis.start else 'a constructed tree'}"]


def _hyperprior(analysis: Analysis) -> list[str]:
    lags, concentration = hierarchical.lags(analysis), analysis.calibration_concentration
    if not lags:
        return []
    expected = f"{expected_categories(concentration, len(lags)):.3g} categories expected among {len(lags)}"
    rate = format_prior(Prior("gamma", lags[0].arguments))
    return [f"calibration_hyperprior: concentration {concentration:.6g} ({expected}), rate {rate}"]


def _clades(analysis: Analysis) -> list[str]:
    kept_out = {
        each.clade: ("must take in one of {} other taxa" if each.is_negative else "keeps {} out").format(
            len(each.outside)
        )
        for each in analysis.constraints
        if each.clade
    }

    def line(clade: Clade) -> str:
        parts = [f"{len(clade.taxa)} taxa ({some((analysis.taxa[taxon].name for taxon in clade.taxa), 4)})"]
        parts.append(kept_out.get(clade.name, "no constraint of its own"))
        parts += [f"{key} {format_prior(age)}" for key in ("age", "stem_age", "wait") if (age := getattr(clade, key))]
        parts += [f"the same age as {clade.same_age_as}"] if clade.same_age_as else []
        return f"{clade.name}: {'; '.join(parts)}"

    def is_dated(clade: Clade) -> bool:
        return bool(clade.age or clade.stem_age or clade.wait or clade.same_age_as)

    others = [line(clade) for clade in analysis.clades if not is_dated(clade)]
    return [line(clade) for clade in analysis.clades if is_dated(clade)] + first_lines(others, "clades")


def _settings(settings: Settings, is_treeless: bool) -> list[str]:
    rule = f"ESS {settings.until_ess:g}, ASDSF {settings.until_asdsf:g} and R-hat under {RHAT_LIMIT}"
    more = ", and heated ones if it needs them" if "chains" in settings.unstated and not is_treeless else ""
    return [
        f"runs: {settings.runs}; chains a run: {settings.chains}{more}",
        f"until: {settings.samples} samples a run" if settings.samples else f"until: {rule}",
        f"seed: {'drawn at random' if settings.seed is None else settings.seed}",
        f"max_time: {format_duration(settings.max_time) if settings.max_time else 'none'}",
        f"checkpoint_every: {format_duration(settings.checkpoint_every)}",
        f"prior_only: {str(settings.prior_only).lower()}",
    ]
