"""Whether a run's results can be used, in plain words, and what to do if not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from fbdmpi.analysis.plain import RHAT_LIMIT, Settings
from fbdmpi.summaries.convergence import FEWEST_SAMPLES
from fbdmpi.summaries.summary import Summary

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
    return Verdict(summary.converged, _line(summary), summary.diagnosis.faults, advice)


def _line(summary: Summary) -> str:
    diagnosis = summary.diagnosis
    if not summary.converged:
        return f"NOT CONVERGED: {'; '.join(diagnosis.faults)}. Do not rely on these estimates yet."
    found = []
    if slowest := diagnosis.slowest:
        found += [f"least ESS {int(slowest.ess)} ({slowest.column})", f"largest R-hat {diagnosis.largest_rhat:.4f}"]
    found.append("no second run to compare with" if diagnosis.asdsf is None else f"ASDSF {diagnosis.asdsf:.4f}")
    return f"Converged: {', '.join(found)}."


def _cures(summary: Summary) -> Iterator[str]:
    diagnosis, settings, own = summary.diagnosis, summary.state.settings, summary.state.diagnosis
    if own and own.samples == summary.samples and not own.faults:  # the same command would add no sample
        yield (
            "The run has converged with the default burn-in. Leave out `--burn-in`, or sample longer: give "
            "`fbdmpi run` a higher `--until-ess`."
        )
        return
    least = diagnosis.slowest.ess if diagnosis.slowest else math.inf
    is_warm = summary.burn_in >= summary.header.warmup_samples and summary.samples - summary.burn_in >= FEWEST_SAMPLES
    factor = math.ceil(settings.until_ess / least) if is_warm and least else 0
    change = f" with `--until-ess {settings.until_ess:g}`, and without `--samples`" if settings.samples else ""
    need = f" Expect it to need at least {factor:,} times as many samples." if factor > 1 else ""
    yield f"Give the same `fbdmpi run` command again{change}: it resumes, and stops when the run has converged.{need}"
    if not is_warm:
        return
    if least == 0:
        yield "A value that never moves is stuck or pinned. If more samples do not free it, widen its prior."
    trees_differ = (diagnosis.asdsf or 0) > settings.until_asdsf
    if trees_differ or RHAT_LIMIT <= diagnosis.largest_rhat < math.inf:
        yield (
            f"If the {'runs' if settings.runs > 1 else 'halves of the run'} still disagree after that, start again in "
            f"another folder with more heated chains (`--chains {2 * max(settings.chains, 2)}`)."
        )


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
