"""ESS and R-hat of many quantities, against arviz-stats and against theory."""

import numpy as np
import pytest
from arviz_stats.base.array import array_stats
from scipy.signal import lfilter

from fbdmpi.summaries.mixing import age_mixing, rhat_limit, topology_mixing


def autoregression(memory, shape, seed=1):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=shape))


TRACES = {
    "quick": autoregression(0.2, (2, 1001)),
    "slow": autoregression(0.95, (4, 2000)),
    "heavy": np.exp(2 * autoregression(0.7, (2, 2000))),
    "counts": np.floor(autoregression(0.7, (3, 2000))),
    "shifted": autoregression(0.5, (2, 1000)) + [[0], [0.5]],
    "wider": autoregression(0.5, (2, 1000)) * [[1], [2]],
    "far from zero": 1e-3 * autoregression(0.5, (2, 1000)) - 3e5,
}


@pytest.mark.parametrize("name", TRACES)
def test_against_arviz(name):
    trace = TRACES[name]
    (ess,), (rhat,) = age_mixing(trace[None])
    sizes = [array_stats.ess(trace, method=method) for method in ("mean", "bulk")]
    sizes += [array_stats.ess(trace, method="quantile", prob=share) for share in (0.05, 0.95)]
    assert ess == pytest.approx(min(sizes), rel=0.02)  # it ends Geyer's sum with one further term
    assert rhat == pytest.approx(array_stats.rhat(trace, method="rank"), abs=1e-4)


def test_many_at_once_are_as_one_at_a_time_and_a_constant_has_none():
    traces = autoregression(0.8, (300, 2, 500))
    traces[7] = 3.5
    found = np.array(age_mixing(traces))
    np.testing.assert_allclose(found[:, ::23], np.hstack([age_mixing(each[None]) for each in traces[::23]]), rtol=1e-5)
    assert np.isnan(found[:, 7]).all() and np.isnan(found).sum() == 2


def test_the_ess_of_a_node_that_some_trees_lack_gives_the_error_of_its_mean():
    ages = autoregression(0.8, (400, 2, 1000))
    ages[autoregression(0.9, ages.shape, seed=2) > 0.5] = np.nan
    ess, rhat = age_mixing(ages)
    assert np.median(ess) == pytest.approx(np.nanvar(ages) / np.nanmean(ages, axis=(1, 2)).var(), rel=0.2)
    assert np.median(rhat) < 1.01


def test_the_ess_of_the_topology_weighs_each_clade_by_its_variance():
    rng = np.random.default_rng(1)
    slow = np.cumsum(rng.random((1, 2, 100_000)) < 0.05, axis=2) % 2 == 0  # a variance of 1/4, and a time of 19
    quick = rng.random((3, 2, 100_000)) < 0.1  # a variance of 0.09 each, and a time of 1
    ess, rhat = topology_mixing([slow, quick])
    assert ess == pytest.approx(200_000 * (0.25 + 0.27) / (0.25 * 19 + 0.27), rel=0.1)
    assert rhat < 1.001 and topology_mixing([np.ones((2, 2, 100), bool)]) is None


@pytest.mark.parametrize("runs", [1, 2, 4])
def test_many_ages_meet_their_limit_as_often_as_one_meets_its_own(runs):
    halves = np.random.default_rng(1).normal(size=(2000, 50, 2 * runs)).var(axis=2, ddof=1)
    excess = 0.01 * halves / np.median(halves)
    assert rhat_limit(1.01, 1, runs) == pytest.approx(1.01)
    assert np.mean(1 + excess.max(axis=1) < rhat_limit(1.01, 50, runs)) == pytest.approx(0.5, abs=0.04)
