"""The closing summary of a run, as data."""

from dataclasses import dataclass, replace

import numpy as np
from arviz_stats.base.array import array_stats
from numpy.typing import NDArray

from fbdmpi.store.reader import Store
from fbdmpi.store.records import Header, State
from fbdmpi.summaries.convergence import FEWEST_SAMPLES, Diagnosis, diagnose
from fbdmpi.summaries.traces import Traces


@dataclass(frozen=True)
class Estimate:
    median: float
    mean: float
    hpd: tuple[float, float]  # 95%


@dataclass(frozen=True, eq=False)
class Summary:
    header: Header
    state: State
    samples: int  # a run's, with the burn-in
    burn_in: int
    estimates: dict[str, Estimate]  # by column, pooled over the runs
    diagnosis: Diagnosis

    @property
    def converged(self) -> bool:
        return not self.diagnosis.faults


def summarize(store: Store, traces: Traces | None = None) -> Summary:
    """`traces` saves reading the samples again, if the caller has them."""
    traces = traces or Traces(store, store.checkpoint.state.settings)
    columns = zip(store.header.columns, traces.columns(), strict=True)
    estimates = {name: _estimate(trace.ravel()) for name, trace in columns if trace.size}
    state = replace(store.checkpoint.state, settings=traces.settings)
    return Summary(store.header, state, traces.samples, traces.burn_in, estimates, _diagnosis(store, traces))


def _diagnosis(store: Store, traces: Traces) -> Diagnosis:
    """A run that has finished has saved it."""
    state = store.checkpoint.state
    same_question = traces.settings == state.settings and traces.chosen_burn_in is None
    if same_question and state.diagnosis and state.diagnosis.samples == traces.samples:
        return state.diagnosis
    return diagnose(traces)


def _estimate(values: NDArray[np.float64]) -> Estimate:
    low, high = array_stats.hdi(values, 0.95) if values.size >= FEWEST_SAMPLES else (values.min(), values.max())  # type: ignore[no-untyped-call]
    return Estimate(float(np.median(values)), float(values.mean()), (float(low), float(high)))
