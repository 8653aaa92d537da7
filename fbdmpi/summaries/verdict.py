"""Whether a run's results can be used, in plain words, and what to do if not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from fbdmpi.models.trees import treeless
from fbdmpi.spec import RHAT_LIMIT, Settings
from fbdmpi.spec.evidence import PathSettings
from fbdmpi.summaries.convergence import Diagnosis, is_warm
from fbdmpi.summaries.rounding import rounded_down
from fbdmpi.summaries.summary import Summary
from fbdmpi.summaries.traces import grown_length

USUAL = Settings()


@dataclass(frozen=True)
class Verdict:
    converged: bool
    text: str  # one line
    faults: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()  # what to do, and what to keep in mind

    @property
    def cell(self) -> str:
        return "yes" if self.converged else "NOT CONVERGED"


def judge(summary: Summary) -> Verdict:
    advice = (*(() if summary.converged else _cures(summary)), *_cautions(summary), *summary.notes)
    return Verdict(summary.converged, _line(summary), summary.faults, advice)


def _line(summary: Summary) -> str:
    diagnosis = summary.diagnosis
    if not summary.converged:
        return f"NOT CONVERGED: {'; '.join(summary.faults)}. Do not rely on these estimates yet."
    found = []
    if slowest := diagnosis.slowest:
        found += [f"least ESS {int(slowest.ess)} ({slowest.column})"]
        found += [f"largest R-hat {rounded_down(diagnosis.largest_rhat, 4)}"]
    found.append("no second run to compare with" if diagnosis.asdsf is None else f"ASDSF {diagnosis.asdsf:.4f}")
    return f"Converged: {', '.join(found)}."


def rule_in_words(settings: Settings, diagnosis: Diagnosis) -> str:
    """For a methods paragraph."""
    splits = f", and an average standard deviation of split frequencies of at most {settings.until_asdsf:g}"
    loci = " The own parameters of each of the many partitions or clocks were judged by such an R-hat alone."
    return (
        f"Convergence required an effective sample size of {settings.until_ess:g}, for the bulk and both tails, and a "
        f"rank-normalised split R-hat under {RHAT_LIMIT} (Vehtari et al. 2021), for the parameters, the topology, and "
        f"the age of every fossil and every node of the consensus{splits * (settings.runs > 1)}. The limit on R-hat "
        f"was corrected for the number of ages.{loci * any(not each.needs_ess for each in diagnosis.quantities)}"
    )


def findings(diagnosis: Diagnosis) -> str:
    """The figures of a run that has converged, for a methods paragraph."""
    found = [f"the least effective sample size was {int(diagnosis.slowest.ess):,}"] if diagnosis.slowest else []
    found += [f"the largest R-hat was {rounded_down(diagnosis.largest_rhat, 4)}"]
    if eased := [each.rhat for each in diagnosis.quantities if each.rhat_limit > RHAT_LIMIT]:
        found[-1] += f" ({rounded_down(max(eased), 4)} where its limit was corrected)"
    if diagnosis.asdsf is not None:
        found += [f"the average standard deviation of split frequencies was {diagnosis.asdsf:.4f}"]
    return f"At the end, {'; '.join(found)}."


def _cures(summary: Summary) -> Iterator[str]:
    if isinstance(summary.state.settings, PathSettings):
        yield "This folder is of `fbdmpi evidence`, which ends by a rule of its own. Take the dates from `fbdmpi run`."
        return
    diagnosis, settings, own = summary.diagnosis, summary.state.settings, summary.state.diagnosis
    if summary.may_be_improper:
        yield "Give that quantity a proper prior, and run again in another folder. More samples will not help."
        return
    if own and own.samples == summary.samples and not own.faults:  # the same command would add no sample
        yield (
            "The run has converged with the default burn-in. Leave out `--burn-in`, or sample longer: give "
            "`fbdmpi run` a higher `--until-ess`."
        )
        return
    least = diagnosis.slowest.ess if diagnosis.slowest else math.inf
    has_warmed = is_warm(summary.warmup, summary.samples, summary.burn_in)
    growth = settings.until_ess / least if has_warmed and least else 0
    factor = math.ceil(grown_length(summary.samples, summary.warmup, growth) / summary.samples) if growth else 0
    change = f" with `--until-ess {settings.until_ess:g}`, and without `--samples`" if settings.samples else ""
    need = f" Expect it to need at least {factor:,} times as many samples." if factor > 1 else ""
    yield f"Give the same `fbdmpi run` command again{change}: it resumes, and stops when the run has converged.{need}"
    if not has_warmed:
        return
    if least == 0:
        yield "A value that never moves is stuck or pinned. If more samples do not free it, widen its prior."
    if diagnosis.disagreement > settings.until_asdsf or any(
        1 <= each.excess < math.inf for each in diagnosis.quantities
    ):
        still = f"If the {'runs' if settings.runs > 1 else 'halves of the run'} still disagree after that, "
        yield from (still + cure for cure in _cures_by_heat(summary))


def _cures_by_heat(summary: Summary) -> Iterator[str]:
    """More chains help only on the path of the likelihood. Under an umbrella one is enough."""
    state, again = summary.state, "start again in another folder"
    if treeless.applies(summary.header.analysis):  # it has no likelihood to heat, and takes no umbrella
        return
    if state.ladder.chains == 1 and state.chooses_chains:
        yield "and lie in separate modes, the command adds heated chains by itself."
    elif state.ladder.chains == 1:
        yield f"{again} without stating `chains`, so that heated ones are added if they are needed."
    elif summary.header.has_likelihood and not state.ladder.umbrella:
        yield f"{again} with more heated chains (`--chains {2 * state.ladder.chains}`)."


def _cautions(summary: Summary) -> Iterator[str]:
    settings = summary.state.settings
    if settings.prior_only:
        yield "These are samples of the prior: the characters were ignored."
    if settings.runs == 1:
        yield "One run cannot show that it has missed other trees. Use `--runs 2` or more for a paper."
    if summary.converged and (settings.until_ess < USUAL.until_ess or settings.until_asdsf > USUAL.until_asdsf):
        yield (
            f"This run's rule (ESS {settings.until_ess:g}, ASDSF {settings.until_asdsf:g}) is laxer than the usual one "
            f"(ESS {USUAL.until_ess:g}, ASDSF {USUAL.until_asdsf:g})."
        )
