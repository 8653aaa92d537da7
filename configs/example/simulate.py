"""Simulates the example under the model of analysis.yaml, with every parameter drawn from its prior.

python simulate.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np

from fbdmpi.simulation.characters import evolve, evolve_variable, gtr, mk
from fbdmpi.simulation.clocks import branch_lengths
from fbdmpi.simulation.nexus import NUCLEOTIDES, nexus_matrix
from fbdmpi.simulation.trees import BirthDeath, simulate_tree
from fbdmpi.summaries.forest import Forest

LIVING, FOSSILS, SITES, CHARACTERS = 12, 8, 900, 70
TAXA = LIVING + FOSSILS
EXTANT_FRACTION = 0.6
STAGE = 4  # a fossil's age is known to a stage of this many Ma
PRESERVED = 0.7  # the share of a fossil's characters that can be scored
rng = np.random.default_rng(1)


def crown_groups(tree):
    """For each side of the root, the smaller first: its living species and the age of their common ancestor."""
    forest, nodes = Forest(tree.parent[None]), np.arange(len(tree.age))
    groups = []
    for side in np.flatnonzero(tree.parent == tree.parent.argmin()):
        is_member = (forest.sum_above((nodes == side).astype(int)) > 0) & (tree.age == 0)
        holds_all = forest.sum_below(is_member.astype(int)) == is_member.sum()
        groups.append((np.flatnonzero(is_member), tree.age[holds_all].min()))
    return sorted(groups, key=lambda group: len(group[0]))


def draw_tree():
    """Draws until the tree has the wanted numbers of samples, and a crown group to name on each side of the root."""
    while True:
        root_age, diversification = rng.uniform(50, 90), rng.lognormal(-3.5, 0.4)
        turnover, proportion = rng.beta(2, 2), rng.beta(2, 4)
        birth = diversification / (1 - turnover)
        death = birth * turnover
        process = BirthDeath(birth, death, death * proportion / (1 - proportion), EXTANT_FRACTION)
        tree = simulate_tree(process, root_age, rng)
        if (
            len(tree.age) == 2 * TAXA - 1
            and tree.age[LIVING - 1] == 0
            and tree.age[LIVING] > STAGE
            and len(crown_groups(tree)[0][0]) >= 4
        ):
            return tree


def draw_characters(tree):
    lengths = branch_lengths(tree, "lognormal", rng.lognormal(-5.5, 0.5), rng.exponential(0.2), rng)
    rates = rng.dirichlet([1, 1]) * (SITES + CHARACTERS) / [SITES, CHARACTERS]
    kappa = rng.lognormal(1, 0.5)
    hky = gtr([1, kappa, 1, 1, kappa, 1], rng.dirichlet([20] * 4), shape=rng.exponential())
    scored = (rng.random((TAXA, CHARACTERS)) < PRESERVED) | (tree.age[:TAXA, None] == 0)
    return (
        evolve(tree, rates[0] * lengths, hky, SITES, rng),
        evolve_variable(tree, rates[1] * lengths, mk(2, shape=rng.exponential()), scored, rng),
    )


def main(folder):
    tree = draw_tree()
    dna, morphology = draw_characters(tree)
    alpha, beta = crown_groups(tree)
    living = [f"Species_{number + 1:02}" for number in range(LIVING)]
    fossils = [f"Fossil_{number + 1:02}" for number in range(FOSSILS)]
    order = [*alpha[0], *beta[0], *range(LIVING, TAXA)]
    stages = tree.age[LIVING:TAXA] // STAGE * STAGE
    truth = {"root_age": tree.age.max(), "age(Alpha)": alpha[1], "age(Beta)": beta[1]}
    files = {
        "dna.fasta": [f">{name}\n{''.join(NUCLEOTIDES[dna[order[row]]])}" for row, name in enumerate(living)],
        "morphology.nex": nexus_matrix(living + fossils, morphology[order], np.zeros(CHARACTERS, bool)).splitlines(),
        "fossils.tsv": [
            "taxon\tmin_age\tmax_age",
            *(f"{name}\t{age:g}\t{age + STAGE:g}" for name, age in zip(fossils, stages, strict=True)),
        ],
        "true_ages.tsv": ["quantity\tage", *(f"{name}\t{age:.2f}" for name, age in truth.items())],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    print(f"Alpha: {', '.join(living[: len(alpha[0])])}\nBeta: {', '.join(living[len(alpha[0]) :])}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
