"""A measured figure beside what it should be."""

import math
from dataclasses import dataclass

import numpy as np

from fbdmpi.summaries.intervals import intervals

ERRORS = 3.3  # standard errors: a false alarm in one of a thousand figures


@dataclass(frozen=True)
class Figure:
    name: str
    ours: str
    expected: str = ""
    passes: bool | None = None  # None if it is only reported


def mean_and_error(values):
    """Over replicates. One alone has no error, and so is not judged."""
    return float(np.mean(values)), np.std(values, ddof=1) / math.sqrt(len(values)) if len(values) > 1 else math.inf


def reported(name, values, paper=None, digits=3):
    mean, error = mean_and_error(values)
    return Figure(name, f"{mean:.{digits}f} ± {error:.{digits}f}", "" if paper is None else f"{paper:.3g}")


def compared(name, values, paper, paper_replicates, ideal=None, digits=3, trials=1):
    """The mean must agree with the paper's, or lie between that and the ideal. The paper's replicates vary as ours.

    Each value is a share of so many `trials`, or no share if that is 0.
    """
    mean, error = mean_and_error(values)
    spread = error * math.sqrt(len(values))
    if trials:  # a few shares may show no spread at all
        spread = max(spread, math.sqrt(paper * (1 - paper) / trials))
    slack = ERRORS * spread * math.sqrt(1 / len(values) + 1 / paper_replicates)
    ends = [paper] if ideal is None else [paper, ideal]
    passes = bool(min(ends) - slack <= mean <= max(ends) + slack) if len(values) > 1 else None
    return Figure(name, reported(name, values, digits=digits).ours, f"{paper:g}", passes)


def all_converged(results):
    count = sum(result["converged"] for result in results)
    return Figure("replicates that converged", str(count), str(len(results)), count == len(results))


def hpd_holds(samples, truth):
    _, low, high = intervals(np.array(samples, float).reshape(1, -1))[:, 0]
    return bool(low <= truth <= high)
