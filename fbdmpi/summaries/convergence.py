"""ESS, R-hat and the stopping rule."""

import math
from collections.abc import Iterator

import numpy as np
from arviz_stats.base.array import array_stats
from numpy.typing import NDArray

from fbdmpi.analysis.plain import RHAT_LIMIT
from fbdmpi.store.records import Diagnosis, Mixing
from fbdmpi.summaries.traces import BURN_IN_PARTS, Traces

__all__ = ["FEWEST_SAMPLES", "Diagnosis", "Mixing", "Rule", "diagnose", "mixing_of"]

FEWEST_SAMPLES = 8  # a run's, after the burn-in, for any estimate
ROUNDING = 1e-12  # a trace that varies by a smaller share of its value has not moved


def mixing_of(column: str, trace: NDArray[np.float64], may_be_constant: bool) -> Mixing | None:
    """From [run, sample]; None if the column is rightly constant."""
    unknown = Mixing(column, 0.0, math.inf)
    if trace.shape[1] < FEWEST_SAMPLES or not np.isfinite(trace).all():
        return unknown
    noise = ROUNDING * np.abs(trace).max(axis=1)  # by run, since one run's heavy tail can dwarf all of another
    if may_be_constant and np.ptp(trace) <= noise.max():
        return None
    if (np.ptp(trace, axis=1) <= noise).any():
        return unknown
    trace = trace / np.ptp(trace)  # arviz takes a small range for a constant
    half = trace.shape[1] // 2
    compared = trace if len(trace) > 1 else trace[0, -2 * half :].reshape(2, half)
    with np.errstate(divide="ignore", invalid="ignore"):
        ess = min(float(array_stats.ess(trace, method=method)) for method in ("mean", "bulk"))  # type: ignore[no-untyped-call]
        rhat = float(array_stats.rhat(compared, method="rank"))  # type: ignore[no-untyped-call]
    return unknown if math.isnan(ess + rhat) else Mixing(column, ess, rhat)


def diagnose(traces: Traces) -> Diagnosis:
    settings, warmup = traces.settings, traces.header.warmup_samples
    mixing, asdsf = list(_mixing(traces, traces.header.columns)), traces.asdsf()
    faults = []
    if traces.burn_in < warmup and traces.chosen_burn_in is None:
        faults.append(f"the burn-in covers the warm-up only from {BURN_IN_PARTS * warmup:,} samples on")
    elif traces.burn_in < warmup:
        faults.append(f"the burn-in must cover the warm-up of {warmup:,} samples")
    if traces.samples - traces.burn_in < FEWEST_SAMPLES:
        faults.append("there are too few samples to judge")
    elif frozen := [each.column for each in mixing if each.ess == 0]:
        faults.append(f"{frozen[0]}{_and_others(len(frozen))} has not moved in some run")
    if slow := sorted((each.ess, each.column) for each in mixing if 0 < each.ess < settings.until_ess):
        ess, column = slow[0]
        faults.append(f"ESS is under {settings.until_ess:g} for {column} ({int(ess)}){_and_others(len(slow))}")
    if apart := sorted((each.rhat, each.column) for each in mixing if each.ess > 0 and each.rhat >= RHAT_LIMIT):
        rhat, column = apart[-1]
        faults.append(f"R-hat is {RHAT_LIMIT} or more for {column} ({rhat:.3f}){_and_others(len(apart))}")
    if asdsf is not None and asdsf > settings.until_asdsf:
        faults.append(f"ASDSF is over {settings.until_asdsf:g} ({asdsf:.4f})")
    return Diagnosis(traces.samples, {each.column: each for each in mixing}, asdsf, tuple(faults))


class Rule:
    """Says what `diagnose` would, but stops at the first fault, and looks first where the last ones were."""

    def __init__(self, traces: Traces) -> None:
        self._traces = traces
        self._suspects = traces.header.columns
        self._trees_disagreed = False

    def holds(self) -> bool:
        if self._traces.samples < BURN_IN_PARTS * self._traces.header.warmup_samples:
            return False
        if self._trees_disagreed:
            return self._trees_agree() and self._columns_pass()
        return self._columns_pass() and self._trees_agree()

    def _columns_pass(self) -> bool:
        for mixing in _mixing(self._traces, self._suspects):
            if not mixing.passes(self._traces.settings.until_ess):
                self._suspects = (mixing.column, *(column for column in self._suspects if column != mixing.column))
                return False
        return True

    def _trees_agree(self) -> bool:
        self._trees_disagreed = (self._traces.asdsf() or 0.0) > self._traces.settings.until_asdsf
        return not self._trees_disagreed


def _mixing(traces: Traces, columns: tuple[str, ...]) -> Iterator[Mixing]:
    by_name = dict(zip(traces.header.columns, traces.columns(), strict=True))
    for column in columns:
        if mixing := mixing_of(column, by_name[column], column in traces.header.may_be_constant):
            yield mixing


def _and_others(count: int) -> str:
    return "" if count == 1 else f" and {count - 1} more"
