"""Matschiner (2019): the FBD prior and CladeAge, when species and fossils are chosen selectively."""

import numpy as np

from fbdmpi.simulation.simulate import simulate
from studies.figures import all_converged, compared, hpd_holds, reported
from studies.sampling import whole_run
from studies.study import Study

TRUTH = {"diversification": 0.06, "turnover": 0.5, "fossil_proportion": 1 / 7}
ESTIMATED = {name: f"uniform({value / 2}, {1.5 * value})" for name, value in TRUTH.items()}
BIRTH_DEATH = {
    "diversification": "uniform(0, 1000)",
    "turnover": "uniform(0, 1)",
    "fossil_proportion": None,
    "extant_fraction": 1,
}
RANGES = "diversification=[0.03, 0.09], turnover=[0.25, 0.75], sampling_rate=[0.005, 0.015]"
SETS = {
    "set1": TRUTH,
    "set2": ESTIMATED,
    "set3": ESTIMATED | {"fossil_proportion": TRUTH["fossil_proportion"]},
    "set4": ESTIMATED,
    "set5": BIRTH_DEATH | {"prior": "cladeage(diversification=0.06, turnover=0.5, sampling_rate=0.01)"},
    "set6": BIRTH_DEATH | {"prior": f"cladeage({RANGES})"},
}
CLADEAGE = (0.91, 4.65)  # the text gives only the ranges of the four: 0.903 to 0.916, and 4.6 to 4.7
# Accuracy and RMSD; None where the text has no figure.
PUBLISHED = {
    "set1-diversified": (0.785, 6.0),
    "set2-diversified": (0.006, 55.8),
    "set3-diversified": (0.055, 38.1),
    "set4-diversified": (0.892, 6.6),
    "set5-diversified": CLADEAGE,
    "set6-diversified": CLADEAGE,
    "set1-random": (0.907, None),
    "set2-random": (None, 69.2),
    "set3-random": (None, 52.1),
    "set4-random": (0.95, None),  # not run in the paper; the model is the true one
    "set5-random": CLADEAGE,
    "set6-random": CLADEAGE,
}
PAPER_REPLICATES = 20


def recipe(setting, sampling):
    """Three GTR partitions stand in for the paper's empirical codon model."""
    position = {"sites": 1000, "model": "GTR+G", "shape": 1, "exchangeabilities": [1, 3, 1, 1, 3, 1]}
    return {
        "tree": TRUTH | {"root_age": 100, "sampling": sampling},
        "require": {"species": [4000, 5000], "extant": 50, "extant_root": True},
        "fossils": {
            "keep": "all" if setting == "set4" else "oldest",
            "placement": "total",
            "after_cutoff": sampling == "diversified",
        },
        "partitions": {
            name: position | {"frequencies": "dirichlet(20)", "rate": rate}
            for name, rate in {"first": 0.7, "second": 0.5, "third": 1.8}.items()
        },
        "clock": {"model": "lognormal", "rate": 0.003, "variance": 1},
        "analysis": {
            "tree": SETS[setting] | {"root_age": "uniform(0, 400)"},
            "partitions": {name: {"rate": None, "frequencies": None} for name in ("first", "second", "third")},
        },
    }


def run(replicate):
    setting, sampling = replicate.case.split("-")
    simulation = simulate(recipe(setting, sampling), seed=replicate.seed("tree"))
    result = whole_run(simulation.analysis(), replicate)
    columns = [f"age({name})" for name in simulation.data.clades.values()]
    pairs = [(result.samples[column], simulation.data.truth[column]) for column in columns]
    return {
        "accuracy": np.mean([hpd_holds(*pair) for pair in pairs]),
        "rmsd": np.sqrt(np.mean([(samples.mean() - truth) ** 2 for samples, truth in pairs])),
        "converged": result.verdict.converged,
    }


def judge(case, results):
    figures = []
    for name, paper, digits in zip(("accuracy", "rmsd"), PUBLISHED[case], (3, 1), strict=True):
        values = [result[name] for result in results]
        if paper is None:
            figures.append(reported(name, values, digits=digits))
        else:
            figures.append(compared(name, values, paper, PAPER_REPLICATES, digits=digits, trials=49 * (digits == 3)))
    minutes = reported("CPU minutes a data set", [result["cpu_seconds"] / 60 for result in results], digits=2)
    return [*figures, minutes, all_converged(results)]


STUDY = Study(tuple(PUBLISHED), 10, run, judge)
