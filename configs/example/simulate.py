"""Simulates the example under the model of analysis.yaml, with every parameter drawn from its prior.

python simulate.py [FOLDER]
"""

import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import linalg, stats

LIVING, FOSSILS, SITES, CHARACTERS = 12, 8, 900, 70
EXTANT_FRACTION = 0.6
STAGE = 4  # a fossil's age is known to a stage of this many Ma
PRESERVED = 0.7  # the share of a fossil's characters that can be scored
rng = np.random.default_rng(1)


@dataclass(eq=False)
class Node:
    age: float
    children: list["Node"] = field(default_factory=list)  # one child makes a sampled ancestor
    name: str = ""
    length: float = 0.0  # of the branch above, in substitutions a site

    def nodes(self):
        return [self, *(node for child in self.children for node in child.nodes())]

    def living(self):
        return [node for node in self.nodes() if node.age == 0]

    def fossils(self):
        return [node for node in self.nodes() if node.age > 0 and len(node.children) < 2]


def lineage(age, birth, death, fossil_rate):
    """The sampled descendants of a lineage, or None."""
    total = birth + death + fossil_rate
    age -= rng.exponential(1 / total)
    if age <= 0:
        return Node(0.0) if rng.random() < EXTANT_FRACTION else None
    event = rng.random() * total
    if event < death:
        return None
    is_fossil = event < death + fossil_rate
    children = [child for _ in range(1 if is_fossil else 2) if (child := lineage(age, birth, death, fossil_rate))]
    return Node(age, children) if is_fossil or len(children) == 2 else next(iter(children), None)


def draw_tree():
    """Draws until the tree has the wanted numbers of samples, and a crown group to name on each side of the root."""
    while True:
        root_age, diversification = rng.uniform(50, 90), rng.lognormal(-3.5, 0.4)
        turnover, proportion = rng.beta(2, 2), rng.beta(2, 4)
        birth = diversification / (1 - turnover)
        rates = birth, birth * turnover, birth * turnover * proportion / (1 - proportion)
        root = Node(root_age)
        while len(root.children) < 2:
            root.children += filter(None, [lineage(root_age, *rates)])
        if (
            (len(root.living()), len(root.fossils())) == (LIVING, FOSSILS)
            and min(len(child.living()) for child in root.children) >= 4
            and min(fossil.age for fossil in root.fossils()) > STAGE
        ):
            return root


def gamma_rates():
    """Four categories at their means, for a shape drawn from Exp(1)."""
    shape = rng.exponential()
    return 4 * np.diff(stats.gamma.cdf(stats.gamma.ppf(np.linspace(0, 1, 5), shape), shape + 1))


def evolve(root, exchange, frequencies, rate):
    """One character's state at every node."""
    matrix = exchange * frequencies
    matrix -= np.diag(matrix.sum(axis=1))
    matrix /= -np.diag(matrix) @ frequencies
    states = {root: rng.choice(len(frequencies), p=frequencies)}
    for node in root.nodes():
        for child in node.children:
            states[child] = rng.choice(len(frequencies), p=linalg.expm(matrix * rate * child.length)[states[node]])
    return states


def draw_dna(root, rate):
    kappa, frequencies, rates = rng.lognormal(1, 0.5), rng.dirichlet([20] * 4), rate * gamma_rates()
    exchange = np.array([[0, 1, kappa, 1], [1, 0, 1, kappa], [kappa, 1, 0, 1], [1, kappa, 1, 0]])
    sites = [evolve(root, exchange, frequencies, rng.choice(rates)) for _ in range(SITES)]
    return {node.name: "".join("ACGT"[site[node]] for site in sites) for node in root.living()}


def draw_morphology(root, rate):
    """Binary characters, each drawn again until it varies among the taxa scored for it."""
    rates, rows = rate * gamma_rates(), dict.fromkeys(root.living() + root.fossils(), "")
    for _ in range(CHARACTERS):
        scored = [node for node in rows if node.age == 0 or rng.random() < PRESERVED]
        states = dict.fromkeys(scored, 0)
        while len({states[node] for node in scored}) < 2:
            states = evolve(root, 1 - np.eye(2), np.array([0.5, 0.5]), rng.choice(rates))
        for node in rows:
            rows[node] += str(states[node]) if node in scored else "?"
    return {node.name: row for node, row in rows.items()}


def crown_age(side):
    return min(node.age for node in side.nodes() if len(node.living()) == len(side.living()))


def main(folder):
    root = draw_tree()
    for prefix, nodes in (("Species", root.living()), ("Fossil", root.fossils())):
        for number, node in enumerate(nodes, 1):
            node.name = f"{prefix}_{number:02}"
    clock_rate, log_variance = rng.lognormal(-5.5, 0.5), np.log1p(rng.exponential(0.2))
    for node in root.nodes():
        for child in node.children:
            child.length = clock_rate * (node.age - child.age) * rng.lognormal(-log_variance / 2, log_variance**0.5)
    rates = rng.dirichlet([1, 1]) * (SITES + CHARACTERS) / [SITES, CHARACTERS]
    dna, morphology = draw_dna(root, rates[0]), draw_morphology(root, rates[1])
    stages = {node.name: int(node.age // STAGE) * STAGE for node in root.fossils()}
    truth = {"root_age": root.age, "age(Alpha)": crown_age(root.children[0]), "age(Beta)": crown_age(root.children[1])}
    files = {
        "dna.fasta": [f">{name}\n{row}" for name, row in dna.items()],
        "morphology.nex": [
            "#NEXUS\nBEGIN DATA;",
            f"DIMENSIONS NTAX={len(morphology)} NCHAR={CHARACTERS};",
            'FORMAT DATATYPE=STANDARD SYMBOLS="01" MISSING=?;\nMATRIX',
            *(f"{name:12}{row}" for name, row in morphology.items()),
            ";\nEND;",
        ],
        "fossils.tsv": ["taxon\tmin_age\tmax_age", *(f"{name}\t{age}\t{age + STAGE}" for name, age in stages.items())],
        "true_ages.tsv": ["quantity\tage", *(f"{name}\t{age:.2f}" for name, age in truth.items())],
    }
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    for name, side in zip(("Alpha", "Beta"), root.children, strict=True):
        print(f"{name}: {', '.join(node.name for node in side.living())}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
