"""Parameters of each kind, hyperpriors, and the parts that a proposal visits.

Without data every parameter must have its prior, and a hyperparameter has that only if the densities below it are
normalised for each of its values.
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from engine import analyses, traces
from fbdmpi.engine.clocks.clock import Hold
from fbdmpi.engine.journal import Journal
from fbdmpi.engine.moves.schedule import Schedule
from fbdmpi.engine.parameters import Parameter
from scipy import stats

from fbdmpi.models import priors
from fbdmpi.models.characters import CHARACTER_MODELS
from fbdmpi.models.clocks import CLOCKS
from fbdmpi.models.clocks.gamma import Gamma
from fbdmpi.models.clocks.strict import Strict
from fbdmpi.models.registry import option
from fbdmpi.models.substitution.nucleotides import K80
from fbdmpi.spec import Clock, ModelSpec, Prior, SimplexPrior
from fbdmpi.spec.priors.domains import POSITIVE
from fbdmpi.spec.priors.text import parse_prior
from fbdmpi.spec.refusal import Refusal

LIMIT = 4.5  # standard errors. A correct sampler fails one of the 22 means in about 1 of 2,400 seeds.
GAMMA = stats.gamma(6, scale=1 / 3)


class Hierarchies(Strict):
    """A clock that brings parameters which nothing else reads."""

    name = "hierarchies"

    def build(self, plan, tree, random, parameters, guess):
        def top(name):
            return parameters.scalar(name, analyses.gamma_prior(2, 6), 2)

        parameters.scalar("x", POSITIVE.parse("gamma(shape=3, rate=1)"), 1, rate=top("x rate"))
        parameters.scalar("u", POSITIVE.parse("uniform(0, 1)"), 0.5, max=top("u max"))
        parameters.scalar("cut", POSITIVE.parse("lognormal(mu=0, sigma=1, upper=1.5)"), 1, sigma=top("cut sigma"))
        mean = parameters.real(["v mean"], parse_prior("normal(mean=-1, sd=2)"), [0.0])
        parameters.real(["v1", "v2"], parse_prior("normal(mean=0, sd=1)"), [0.0, 0.0], mean=mean)
        weights = parameters.real(["a1", "a2", "a3"], analyses.gamma_prior(2, 6), [2.0] * 3)
        shares = parameters.simplex(["p1", "p2", "p3"], SimplexPrior((1.0,) * 3, False), [1] * 3, concentration=weights)
        parameters.integer("choice", shares)
        parameters.integer("uneven", parameters.fixed(0.2, 0.7, 0.1))
        return super().build(plan, tree, random, parameters, guess)


@pytest.fixture
def analysis(monkeypatch):
    monkeypatch.setitem(CLOCKS, Hierarchies.name, Hierarchies)
    model = analyses.total_evidence("constant", [Clock("", ModelSpec(Hierarchies.name, {"rate": analyses.RATE}))], 4, 3)
    return replace(model, settings=replace(model.settings, prior_only=True))


def of_the_clock(analysis, model):
    steps = model.block("all", model.axes(model.groups[0].parameters), Hold.HOLD_VARIABLE, 1)
    return Schedule(model.state, steps + model.own_moves() + model.clock_moves())


def test_a_relaxed_clock_needs_its_variance_whatever_other_priors_it_has():
    @dataclass(frozen=True, kw_only=True)
    class Skewed(Gamma):
        skew: Prior | None = option("A further parameter.", parse=POSITIVE.parse)

    with pytest.raises(Refusal, match="required. The variance"):
        Skewed(rate=analyses.RATE, skew=analyses.RATE).checked(4)


class Shrunk(K80):
    def build_parameters(self, partition, parameters):
        rate = parameters.scalar("kappa_rate", analyses.gamma_prior(2, 6), 2)
        return {"kappa": parameters.scalar("kappa", POSITIVE.parse("gamma(shape=3, rate=1)"), 1, rate=rate)}


def test_a_partition_moves_the_arguments_of_its_priors(monkeypatch):
    monkeypatch.setitem(CHARACTER_MODELS, "K80", Shrunk)
    analysis = analyses.total_evidence("constant", [Clock("", ModelSpec("strict", {"rate": analyses.RATE}))], 4, 3)
    partition = replace(analysis.partitions[0], model=ModelSpec("K80", {}))
    chain = analyses.start_chain(replace(analysis, partitions=(partition,)))
    assert len(set(traces.record(chain, 20).parameters["kappa_rate"])) > 1


def test_hyperparameters_have_their_priors(analysis):
    chain = analyses.start_chain(analysis, cycle=of_the_clock)
    chain.model.state.audit_every = 997
    traces.warm_up(chain, 300)
    found = traces.record(chain, 2400).parameters
    tops = ["x rate", "u max", "cut sigma", "a1", "a3"]
    found |= {f"{name} is low": found[name] < GAMMA.ppf(0.25) for name in tops}
    found |= {"x scaled": found["x"] * found["x rate"], "u scaled": found["u"] / found["u max"]}
    found |= {"v deviation": (found["v2"] - found["v mean"]) ** 2, "v spread": (found["v mean"] + 1) ** 2}
    found |= {f"{name} is {n}": found[name] == n for name in ("choice", "uneven") for n in (0, 2)}
    found |= {"its share": np.where(found["choice"] == 0, 1, 0) - found["p1"]}
    expected = dict.fromkeys(tops, 2.0) | {f"{name} is low": 0.25 for name in tops}
    expected |= {"x scaled": 3, "u scaled": 0.5, "v mean": -1, "v1": -1, "v deviation": 1, "v spread": 4, "p2": 1 / 3}
    expected |= {"choice is 0": 1 / 3, "choice is 2": 1 / 3, "uneven is 0": 0.2, "uneven is 2": 0.1, "its share": 0}
    found = {name: np.asarray(values, float) for name, values in found.items()}
    assert traces.misfits(found, {name: (mean, 0.0) for name, mean in expected.items()}, LIMIT) == []


def test_the_priors_of_parameters_are_in_the_sum(analysis):
    chain = analyses.start_chain(analysis, cycle=of_the_clock)
    for _, value in analyses.samples(chain, 5):
        shares, weights = ([value[f"{letter}{n}"] for n in (1, 2, 3)] for letter in "pa")
        cut = stats.lognorm(value["cut sigma"])
        expected = GAMMA.logpdf([value["x rate"], value["u max"], value["cut sigma"], *weights]).sum()
        expected += stats.gamma(3, scale=1 / value["x rate"]).logpdf(value["x"]) - np.log(value["u max"])
        expected += cut.logpdf(value["cut"]) - cut.logcdf(1.5) + stats.norm(-1, 2).logpdf(value["v mean"])
        expected += stats.norm(value["v mean"]).logpdf([value["v1"], value["v2"]]).sum()
        expected += stats.dirichlet(weights).logpdf(shares) + np.log(shares[int(value["choice"])])
        expected += np.log([0.2, 0.7, 0.1][int(value["uneven"])])
        own, posterior = chain.model.groups[0].parameters[:-1], chain.model.state.posterior
        parts = [part for part in posterior.priors.members if part.parameters[0] in own]
        assert sum(part.log_density for part in parts) == pytest.approx(expected)
        kinds = posterior.priors, posterior.tree_distributions, posterior.clocks
        assert value["log_prior"] == pytest.approx(sum(part.log_density for kind in kinds for part in kind.members))


def test_the_audit_covers_the_priors_of_parameters(analysis):
    chain = analyses.start_chain(analysis, cycle=lambda analysis, model: Schedule(model.state, []))
    chain.advance(tune=False)
    chain.model.parameters.variables["x"][0] += 0.5  # behind the journal's back
    with pytest.raises(RuntimeError, match="cached prior"):
        chain.advance(tune=False)


@pytest.mark.parametrize(
    ("text", "key", "changed"),
    [
        ("beta(2, 3)", "b", "beta(2, 1.5)"),
        ("gamma(shape=2, rate=1, lower=0.5)", "shape", "gamma(shape=1.5, rate=1, lower=0.5)"),
        ("exponential(rate=1, offset=0.1)", "offset", "exponential(rate=1, offset=1.5)"),
        ("soft_uniform(min=1, max=3)", "min", "soft_uniform(min=1.5, max=3)"),
        ("soft_minimum(min=1)", "c", "soft_minimum(min=1, c=1.5)"),
        ("skew_t(location=1, scale=2, shape=3, df=4)", "df", "skew_t(location=1, scale=2, shape=3, df=1.5)"),
        (
            "cladeage(fossil=0.5, diversification=0.1, turnover=0.5, sampling_rate=1)",
            "sampling_rate",
            "cladeage(fossil=0.5, diversification=0.1, turnover=0.5, sampling_rate=1.5)",
        ),
    ],
)
def test_any_argument_may_be_a_parameter(text, key, changed):
    varying = priors.density(parse_prior(text), **{key: Parameter(Journal(), [1.5])})
    points = [0.3, 0.9, 1.7, 4.0]
    assert list(map(varying, points)) == list(map(priors.density(parse_prior(changed)), points))


def test_arguments_that_make_no_prior_have_no_probability():
    least = Parameter(Journal(), [0.0])
    varying = priors.density(Prior("uniform", (0.0, 2.0)), min=least)
    assert varying(1.0) == pytest.approx(-np.log(2))
    np.asarray(least.value)[0] = 3
    assert varying(1.0) == varying(2.5) == -np.inf
    with pytest.raises(KeyError, match="no argument mean"):
        priors.density(Prior("uniform", (0.0, 2.0)), mean=least)


def test_a_proposal_visits_only_the_parts_that_it_touched():
    """A value that is spoilt behind the journal's back shows in any part that is updated."""
    clocks = [analyses.clock("lognormal"), analyses.clock("gamma", "second")]
    model = analyses.start_chain(analyses.total_evidence("constant", clocks)).model
    columns, (first, _) = model.parameters.columns, model.groups

    def gain(column):
        ((move, _),) = model.block("", model.axes([columns[column].parameter]), Hold.HOLD_QUANTILE, 1)
        return move.probe(np.array([0.1]))

    names = ["second.clock_variance", "anatomy.shape", "first.shape", "clock_rate", "turnover"]
    before = {name: gain(name) for name in names}
    np.asarray(first.clock.variable)[:] += 1
    np.asarray(first.clock.length)[:] *= 2
    np.asarray(columns["diversification"].parameter.value)[0] *= 2
    changed = [name for name in names if gain(name) != pytest.approx(before[name], abs=1e-3)]
    assert changed == ["clock_rate", "turnover"]
