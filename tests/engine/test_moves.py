"""Each move against an exact distribution. A new move needs a line in `schedules.MOVES` and one in `TABLE`.

A mean beyond 4.2 standard errors from 100 batches calls for a longer trace, where it fails beyond 5.2. New seeds
raise a false alarm among the file's 8,600 means about once in 8,000 times; docs/validation.md derives it.

Each move's first case is always run. After any change to a move, run them all: `pytest -m "" -k quick`.
"""

from dataclasses import replace

import pytest
from engine import schedules, targets, traces
from engine.analyses import CLOCKS, changed_tiny, clock, start_chain, tiny

LIMIT = 5.2
SAMPLES = 4000
EFFORTS = [pytest.param(1, id="quick"), pytest.param(25, id="long", marks=pytest.mark.slow)]

RELAXED = CLOCKS[1:]
INDEPENDENT = ("white_noise", "lognormal", "gamma")
# An ancestor at the root, and taxa without characters, are what the clocks' bookkeeping finds hardest.
EVERY_CLOCK = [f"origin + {model}" for model in RELAXED] + ["strict"]
SPARSE = ["constant + white_noise sparse", "skyline + autocorrelated & gamma sparse"]
FLAT = [f"origin + {model} flat" for model in RELAXED]
OTHER_TREES = ["horizon", "uniform", "diversified", "fixed cutoff", "calibrated", "no ancestors"]
NESTED = ["mixed", "nested", "nested + white_noise sparse", "listed", "kept out"]
LISTED = ["listed", "listed, extant", "listed, no clade"]
PLACED = ["crown", "stem", "total", *NESTED]
UNSCORED = [
    *OTHER_TREES[2:],
    "constant",
    "origin",
    "skyline",
    "horizon",
    "ties",
    "locality",
    "ancestor",
    *SPARSE,
    *PLACED,
]

TABLE = {
    "age, length held": [*EVERY_CLOCK, *SPARSE, *OTHER_TREES, "autocorrelated", "locality"],
    "age, quantile held": [*EVERY_CLOCK, *SPARSE],
    "stretch, length held": [*EVERY_CLOCK, "uniform", "diversified", "calibrated", "no ancestors"],
    "stretch, quantile held": [*EVERY_CLOCK, "calibrated + lognormal sparse"],
    "tied ages": ["braced + geometric_brownian"],
    "scale tied ages": ["braced + geometric_brownian", "braced, flat"],
    "clade pace": ["origin + geometric_brownian", "conditional + geometric_brownian rich", "calibrated"],
    "root along its branch": ["origin + geometric_brownian", "skyline + autocorrelated & gamma sparse"],
    "parameters, length held": [*EVERY_CLOCK, "rates"],
    "parameters, quantile held": [*EVERY_CLOCK, "constant + strict GTR"],
    "depth, length held": [*EVERY_CLOCK, "uniform", "calibrated"],
    "depth, quantile held": [*EVERY_CLOCK, "skyline + autocorrelated & gamma sparse"],
    "parameters, variables held": ["origin + autocorrelated", "autocorrelated"],
    "age ratios, length held": [*EVERY_CLOCK, *SPARSE, "uniform", "calibrated", "diversified", "autocorrelated"],
    "age ratios, quantile held": ["origin + white_noise", "strict", "no ancestors"],
    "time scale": [*EVERY_CLOCK, *SPARSE, "uniform + lognormal", "calibrated + gamma", "constant + strict GTR"],
    "powers": ["constant + strict GTR"],
    "proportions": ["constant + strict GTR", "constant + white_noise GTR"],
    "partition length": ["origin + lognormal & gamma flat", *(f"constant + {model} GTR" for model in CLOCKS)],
    "shape jump": ["constant + white_noise GTR", "constant + strict GTR", "constant + autocorrelated GTR"],
    "linked lengths": ["constant + white_noise & lognormal GTR linked", "constant + gamma & autocorrelated GTR linked"],
    "transfer of shares": ["constant + strict GTR", "constant + gamma GTR flat"],
    "transfer of shares, with clocks": ["constant + white_noise & autocorrelated GTR linked"],
    "clocks together, length held": ["origin + lognormal & gamma flat"],
    "clocks together, quantile held": ["skyline + autocorrelated & gamma sparse"],
    "branch step": [*FLAT, "lognormal", "autocorrelated"],
    "branch redraw": [*EVERY_CLOCK[:-1], "white_noise"],
    "share length": [*(f"origin + {model} flat" for model in INDEPENDENT), "constant + gamma flat sparse", "lognormal"],
    "exchange": [
        *EVERY_CLOCK,
        *SPARSE,
        "uniform + lognormal",
        "calibrated",
        "no ancestors",
        "white_noise",
        *NESTED[:4],
    ],
    "exchange past fossils": [*(f"{case} rich" for case in FLAT), "uniform + gamma flat rich", "strict", "lognormal"],
    "at the root": ["origin + white_noise flat rich", "uniform + lognormal flat"],
    "reroot": [
        *(f"origin + {model} flat rich" for model in INDEPENDENT),
        "uniform + gamma & lognormal flat rich",
        "four living + gamma flat sparse",
        "origin + lognormal flat rich everywhere",
    ],
    "time between shifts": ["strict", "diversified", "origin + lognormal"],
    "outgroup pace": ["five living + autocorrelated flat rich", "origin + autocorrelated flat rich", "autocorrelated"],
    "root with its child": ["five living + autocorrelated flat rich", "origin + autocorrelated flat rich"],
    "root ridge": ["autocorrelated", "origin + autocorrelated flat rich"],
    "residual step": [
        "autocorrelated",
        "origin + autocorrelated flat rich",
        "five calibrated + autocorrelated flat rich",
        "four living + autocorrelated & gamma flat sparse",
    ],
    "root slide": ["calibrated + lognormal flat rich", "five living + autocorrelated flat rich", "autocorrelated"],
    "relaxed root jump": [
        *(f"origin + {model} flat rich" for model in INDEPENDENT),
        *(f"five living + {model} flat rich" for model in ("autocorrelated", "autocorrelated & strict", "lognormal")),
        "five calibrated + gamma flat rich",
        "four living + gamma flat sparse",
        "nested + white_noise flat rich",
    ],
    "root slide and jump": [
        "origin + autocorrelated flat rich everywhere",
        "five calibrated + autocorrelated flat rich",
        "four living + autocorrelated flat sparse",
        "uniform + lognormal & autocorrelated flat rich",
        "lognormal",
    ],
    "strict root jump": [
        "strict",
        "five calibrated + strict flat rich",
        "four living + strict flat rich",
        "origin + strict flat rich everywhere",
    ],
    "strict root jump, two clocks": ["five living + strict & gamma flat rich"],
    "strict root jump, rate held": ["strict", "five living + strict flat rich"],
    "near regraft": [*EVERY_CLOCK, *SPARSE, *OTHER_TREES, *PLACED],
    "near regraft, on the scaffold": [*SPARSE, "origin", "ties", *PLACED[2:]],
    "side tree regraft": ["origin", "ties", "uniform", "calibrated", *SPARSE, "total", *NESTED[1:], LISTED[2]],
    "side tree level": ["origin", "ties", "uniform", "calibrated", "crown", "nested"],
    "reattach": ["origin", "ties", "uniform", "calibrated", "no ancestors", SPARSE[0], "crown", *NESTED[1:], LISTED[2]],
    "redate": [
        "origin",
        "skyline",
        "no ancestors",
        "calibrated",
        "locality",
        "total",
        *NESTED[1:],
        "fossil in the scaffold",
    ],
    "swap fossils": ["four living", "nested", "fossil in the scaffold"],
    "skyline rates": ["rates"],
    "summed skyline rates": ["rates"],
    "arcsine age": ["conditional + lognormal rich", "origin + white_noise"],
    "clock deviations": ["origin + lognormal", "constant + white_noise sparse"],
    "span hop": ["conditional + lognormal & gamma rich", "multiplicative, fixed root + white_noise rich"],
    "pull calibrated": ["conditional + lognormal rich", "multiplicative, fixed root + white_noise rich"],
    "all ages": [
        "conditional + lognormal & geometric_brownian rich linked",
        "multiplicative, fixed root + lognormal rich",
    ],
    "time warp": ["conditional + lognormal rich", "multiplicative, fixed root"],
    "joint age slide, quantile held": ["origin + lognormal"],
    "ages given histories": [*CLOCKS[:3], "autocorrelated", "origin + geometric_brownian flat"],
    "parameters given histories": ["lognormal", "white_noise", "origin + gamma & geometric_brownian flat"],
    "ages and rates": [
        "origin + autocorrelated & geometric_brownian flat rich",
        "calibrated + autocorrelated & autocorrelated & geometric_brownian linked",
        "multiplicative, fixed root + geometric_brownian & gamma rich",
        "uniform + autocorrelated flat sparse",
    ],
    "ages and rates given histories": [
        "autocorrelated",
        "origin + geometric_brownian flat rich",
        "five calibrated + autocorrelated & geometric_brownian flat rich",
    ],
    "summed ages and rates": ["four living + autocorrelated sparse", "nested + geometric_brownian sparse"],
    "time scale given histories": ["origin + strict flat GTR"],
    "logit age": ["origin + white_noise", "calibrated"],
    "joint age slide": ["origin + lognormal", "origin + autocorrelated", "uniform", "calibrated", "no ancestors"],
    "summed joint age slide": ["origin", "no ancestors"],
    "age past side trees": [*UNSCORED, "uniform", "origin + autocorrelated sparse"],
    "joint age slide past side trees": ["four living", "four living + lognormal sparse"],
    "scale past side trees": ["origin", "ties", "four living", "ancestor", *SPARSE, *NESTED],
    "unscored exchange": ["calibrated", *SPARSE, "nested"],
    "exchange at priors": ["origin", "no ancestors", "calibrated", *SPARSE, "nested", *LISTED],
    "attachments": UNSCORED,
    "summed ages": UNSCORED,
    "summed stretch": ["origin", "calibrated", "diversified", "ties", "mixed", *SPARSE],
    "summed parameters": ["rates", "origin", "diversified", *SPARSE],
    "summed time scale": ["mixed", *SPARSE],
    "near regraft, redrawn": [*EVERY_CLOCK[:-1], "uniform + autocorrelated sparse"],
    "level regraft": [*EVERY_CLOCK, *SPARSE, "uniform + gamma", "horizon", "calibrated"],
    "guided regraft": [*EVERY_CLOCK, *SPARSE, "uniform", "horizon", "diversified", "calibrated", "autocorrelated"],
    "regraft of some clades": ["origin + white_noise"],
    "focus": [
        "origin + white_noise flat rich",
        "five living + autocorrelated flat rich",
        "nested + white_noise flat rich",
        "strict",
    ],
    "recalled resolution": ["five calibrated + gamma flat rich"],
    "recalled resolution, with fossils": ["origin + white_noise flat rich"],
    "recalled regraft": ["five living + autocorrelated flat rich"],
    "recalled regraft, with fossils": ["origin + gamma flat"],
    "tour": ["origin + white_noise", "uniform", "strict"],
}
BROWNIAN = {
    "age, length held": "origin + geometric_brownian",
    "parameters, quantile held": "origin + geometric_brownian",
    "depth, quantile held": "constant + geometric_brownian sparse",
    "time scale": "origin + geometric_brownian",
    "branch step": "origin + geometric_brownian flat",
    "branch redraw": "origin + geometric_brownian",
    "share length": "origin + geometric_brownian flat",
    "exchange": "constant + geometric_brownian sparse",
    "near regraft": "origin + geometric_brownian rich",
    "near regraft, redrawn": "origin + geometric_brownian rich",
    "reroot": "origin + geometric_brownian flat rich",
    "relaxed root jump": "five living + geometric_brownian flat rich",
    "clock deviations": "origin + geometric_brownian",
}
TABLE |= {move: [*TABLE[move], case] for move, case in BROWNIAN.items()}
SLOW_CASES = {  # too costly for every run of the tests
    "recalled resolution": [
        "four living + white_noise rich",
        "four living + lognormal & autocorrelated sparse",
        "nested + white_noise rich",
        "five living + strict flat rich",
    ],
    "recalled resolution, with fossils": ["uniform + gamma sparse", "lognormal"],
    "recalled regraft": ["four living + white_noise rich"],
    "recalled regraft, with fossils": ["four living + lognormal sparse"],
}
# So many times as long, where the clock's rate mixes so slowly that the ESS would be under twice its floor.
LONGER = {
    ("age, length held", "origin + autocorrelated"): 2,
    ("parameters, length held", "origin + autocorrelated"): 4,
    ("depth, length held", "origin + autocorrelated"): 8,
}
BLOCK_STEPS = [
    ("depth, length held", "rates"),
    ("depth, length held", "origin + lognormal"),
    ("depth, quantile held", "constant + white_noise sparse"),
]
UNEVEN_EFFORTS = [
    ("exchange", "uniform + lognormal flat"),
    ("exchange", "uniform + strict rich"),
    ("exchange past fossils", "uniform + white_noise flat rich"),
    ("near regraft", "origin + gamma flat"),
    ("level regraft", "uniform + lognormal flat sparse"),
    ("guided regraft", "constant + lognormal flat sparse"),
    ("branch redraw", "origin + autocorrelated flat"),
]


def warm_chain(cycle, analysis):
    chain = start_chain(analysis, cycle=cycle)
    chain.cycles_per_sample = 4
    traces.warm_up(chain, 200)
    return chain


def assert_exact(chain, target, effort):
    before = chain.acceptance()[schedules.TESTED][1]
    assert traces.confirmed_misfits(chain, SAMPLES * effort, target.misfits, LIMIT) == []
    assert chain.acceptance()[schedules.TESTED][1] - before > SAMPLES * effort


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(
    ("move", "case"),
    [
        pytest.param(move, case, marks=[] if case == cases[0] else pytest.mark.slow)
        for move, cases in TABLE.items()
        for case in cases
    ],
)
def test_move(move, case, effort):
    target = targets.target(case, effort)
    assert_exact(warm_chain(schedules.DominatedBy(move), target.analysis), target, effort * LONGER.get((move, case), 1))


@pytest.mark.slow
@pytest.mark.parametrize(("move", "case"), [(move, case) for move, cases in SLOW_CASES.items() for case in cases])
def test_move_on_further_cases(move, case):
    test_move(move, case, 5)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("step", ["axis", "walk", "pcn"])
@pytest.mark.parametrize(("move", "case"), BLOCK_STEPS)
def test_each_step_of_a_block(move, case, step, effort):
    target, cycle = targets.target(case, effort), schedules.DominatedBy(move)
    chain = warm_chain(cycle, target.analysis)
    cycle.keep_one_step(step)
    assert_exact(chain, target, effort)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(("move", "case"), UNEVEN_EFFORTS)
def test_a_move_that_skips_some_kinds_of_proposal(move, case, effort):
    target, cycle = targets.target(case, effort), schedules.DominatedBy(move)
    chain = warm_chain(cycle, target.analysis)
    cycle.make_efforts_uneven()
    assert_exact(chain, target, effort)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize(("move", "case"), [("summed ages", "ties"), ("summed parameters", "rates")])
def test_a_band_that_leaves_out_many_trees(move, case, effort):
    target, cycle = targets.target(case, effort), schedules.DominatedBy(move)
    chain = warm_chain(cycle, target.analysis)
    summed = cycle.tested[0]
    summed.proposals = summed.acceptances = 0
    summed.tuning["band.depth"][:] = 0.7
    assert_exact(chain, target, effort)
    assert 0.2 < summed.acceptances / summed.proposals < 0.9


def test_every_move_has_cases():
    assert TABLE.keys() == schedules.MOVES.keys()


@pytest.mark.parametrize(
    ("case", "wrong", "betrayed_by"),
    [
        ("constant", lambda _: changed_tiny("constant", {"fossil_proportion": 0.4}), "root_age is"),
        ("constant + gamma", lambda right: replace(right, clocks=(clock("lognormal"),)), "spread of all gamma"),
    ],
    ids=["tree prior", "clock"],
)
def test_a_wrong_target_is_noticed(case, wrong, betrayed_by):
    target = targets.target(case)
    chain = warm_chain(schedules.DominatedBy("near regraft"), wrong(target.analysis))
    found = traces.confirmed_misfits(chain, SAMPLES, target.misfits, LIMIT)
    assert any(line.startswith(betrayed_by) for line in found)


def test_importance_sampling_gives_the_exact_answers():
    simulated = targets.simulated_means(tiny("horizon"), targets.DRAWS)
    for name, (mean, error) in targets.target("horizon").expected.items():
        assert abs(simulated[name][0] - mean) < 4.5 * (simulated[name][1] ** 2 + error**2) ** 0.5, name
