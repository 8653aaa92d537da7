import io
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console
from scipy.signal import lfilter
from store.made_up import analysis_of, between, block_of, comb, new_store, save

from fbdmpi.store.records import join
from fbdmpi.summaries import traces as traces_module
from fbdmpi.summaries.closing import print_summary
from fbdmpi.summaries.convergence import Rule, diagnose, mixing_of
from fbdmpi.summaries.summary import summarize
from fbdmpi.summaries.traces import Traces


def noise(samples=2000, runs=2):
    return np.random.default_rng(1).normal(size=(runs, samples, 2))


def faults(folder, block, may_be_constant=(), warmup=10, **settings):
    analysis = analysis_of(runs=len(block.values), **settings)
    store = save(new_store(folder, analysis, may_be_constant=may_be_constant, warmup=warmup), block)
    traces = Traces(store, analysis.settings)
    found, rule = diagnose(traces).faults, Rule(traces)
    assert rule.holds() == rule.holds() == (not found)
    return "; ".join(found)


@pytest.mark.parametrize("scale", [1, 1e-20])
def test_ess_of_an_autoregression(scale):
    trace = scale * lfilter([1], [1, -0.8], noise(20000)[:, :, 0])
    assert mixing_of("x", trace, False).ess == pytest.approx(trace.size * 0.2 / 1.8, rel=0.15)


def test_a_long_excursion_in_the_tail_lowers_the_ess():
    trace = noise()[:, :, 0]
    trace[0, 500:520] = 100
    assert mixing_of("x", trace, False).ess < 400


def test_one_huge_value_does_not_make_the_other_run_look_frozen():
    trace = np.exp(noise()[:, :, 0])
    trace[0, 500] = 1e20
    assert mixing_of("x", trace, False).passes(200)


def test_the_first_quarter_is_ignored_and_no_more(tmp_path):
    values = noise()
    values[0, :500] += 50
    assert not faults(tmp_path / "a", block_of(values))
    values[0, 500:600] += 50
    assert faults(tmp_path / "b", block_of(values))


def test_each_part_of_the_rule_can_fail_alone(tmp_path):
    assert faults(tmp_path / "a", block_of(noise()), warmup=501).startswith("the burn-in covers")
    assert faults(tmp_path / "b", block_of(noise()), until_ess=5000).startswith("ESS is under 5000")
    wider = noise() * np.array([[[1, 1]], [[1, 2]]])
    assert faults(tmp_path / "c", block_of(wider)).startswith("R-hat is 1.01 or more for turnover")
    parent, age = comb(5)
    other = (parent[[2, 1, 0, *range(3, 9)]], age)
    apart = join([block_of(noise()[:1]), block_of(noise()[1:], other)], axis=0)
    assert faults(tmp_path / "d", apart) == f"ASDSF is over 0.01 ({0.5**0.5 / 2:.4f})"


@pytest.mark.parametrize(
    ("first", "second", "allowed", "passes"),
    [(3, 3, True, True), (0, 0, True, True), (3, 3, False, False), (3, 4, True, False), (0, None, True, False)],
)
def test_a_frozen_trace(tmp_path, first, second, allowed, passes):
    values = noise()
    values[0, :, 1] = first
    values[1, :, 1] = values[1, :, 1] > 3 if second is None else second
    found = faults(tmp_path, block_of(values), may_be_constant=("turnover",) * allowed)
    assert found == ("" if passes else "turnover has not moved in some run")


def test_one_run_is_compared_with_itself(tmp_path):
    assert not faults(tmp_path / "a", block_of(noise(runs=1)))
    assert "R-hat" in faults(tmp_path / "b", block_of(noise(runs=1) + np.linspace(0, 2, 2000)[:, None]))


def test_thinning_is_bounded_and_does_not_depend_on_how_samples_arrive(tmp_path, monkeypatch):
    monkeypatch.setattr(traces_module, "LEAST_CAPACITY", 300)
    store, block = new_store(tmp_path), block_of(noise())
    settings = replace(store.header.analysis.settings, until_ess=10, until_asdsf=1)
    growing = Traces(store, settings)
    for start in range(0, 2000, 37):
        growing.add(store.packer.pack(between(block, start, start + 37)))
    for traces in (growing, Traces(save(store, block), settings)):
        np.testing.assert_array_equal(traces.columns(), block.values[:, 504::8].transpose(2, 0, 1))


def printed(store):
    text = io.StringIO()
    print_summary(summarize(store), Console(file=text, width=200))
    return text.getvalue()


def test_the_summary_has_an_hpd_interval_and_keeps_names_as_text(tmp_path):
    values = np.random.default_rng(1).exponential(size=(2, 10000, 2))
    store = save(new_store(tmp_path, columns=("root_age", "age([/b]:smile:)")), block_of(values))
    estimate = summarize(store).estimates["root_age"]
    assert (estimate.median, estimate.mean, *estimate.hpd) == pytest.approx((np.log(2), 1, 0, np.log(20)), abs=0.1)
    assert all(part in printed(store) for part in ("Age (Ma)", "\nroot ", "\n[/b]:smile: ", "\nConverged"))


@pytest.mark.parametrize("samples", [1, 3, 9, 11])
@pytest.mark.parametrize("runs", [1, 2])
def test_a_very_short_run_has_not_converged(tmp_path, samples, runs):
    store = save(new_store(tmp_path, analysis_of(runs=runs), warmup=0), block_of(noise(samples, runs)))
    assert "NOT CONVERGED" in printed(store)


@pytest.mark.parametrize(
    ("program", "least", "said"), [("MrBayes", 9e-6, True), ("MrBayes", 2e-5, False), ("", 0, False)]
)
def test_samples_below_the_floor_of_mrbayes_are_pointed_out(tmp_path, program, least, said):
    values = np.full((2, 40, 2), 0.5)
    values[:, :10], values[0, 10:25, 1] = 0, least
    store = new_store(tmp_path, replace(analysis_of(), imported_from=program), ("root_age", "fossil_proportion_2"))
    text = printed(save(store, block_of(values)))
    assert ("25% of the samples of fossil_proportion_2 are below 1e-5" in text) == ("floor" in text) == said


def test_a_chosen_burn_in_must_cover_the_warm_up(tmp_path):
    store = save(new_store(tmp_path), block_of(noise()))
    found = [diagnose(Traces(store, store.header.analysis.settings, burn_in)).faults for burn_in in (9, 10)]
    assert found == [("the burn-in must cover the warm-up of 10 samples",), ()]
