"""What other programs make of the exported samples and the summary trees."""

import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import commonnexus
import dendropy
import numpy as np
import pytest
from summaries.sampled import members, run_of, wandering

from fbdmpi import Result

NAMES = ["Homo_sapiens", "Pan", "O'Hara", "<b>x</b>", "=1+1", "cf._Ursus", "F2", "F3"]
BEAST = Path("/usr/share/beast2-mcmc")
R_SCRIPT = """
depths <- function(tree) max(ape::node.depth.edgelength(tree))
cat(sprintf("%.15g", sapply(ape::read.nexus("run1.trees"), depths)), "\\n")
for (name in c("consensus.tre", "mcc.tre")) {
  tree <- ape::read.nexus(name)
  cat(sprintf("%.15g", sort(depths(tree) - ape::node.depth.edgelength(tree))), "\\n")
}
ages <- coda::mcmc(read.delim("run1.log", skip = 2))[, "root_age"]
cat(sprintf("%.15g", ages), "\\n")
cat(sprintf("%.15g", coda::HPDinterval(ages)), "\\n")
"""


def written(folder, names, runs=2):
    sampled = [wandering(200, len(names), 5) for _ in range(runs)]
    sampled[-1] = sampled[-1][:150] + wandering(50, len(names), 5, seed=2)
    result = Result(run_of(folder / "run", names, sampled, names[5:]), burn_in=0)
    result.export(folder)
    result.summarize(folder)
    return result


def output_of(program, *arguments, folder, text=None):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    done = subprocess.run([program, *arguments], cwd=folder, input=text, capture_output=True, text=True, check=False)
    if "there is no package called" in done.stderr:
        pytest.skip("R lacks ape or coda")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_dendropy_recovers_the_ages(tmp_path):
    result = written(tmp_path, NAMES)
    trees = dendropy.TreeList.get(path=tmp_path / "run1.trees", schema="nexus", preserve_underscores=True)
    roots = [max(tree.calc_node_root_distances()) for tree in trees]
    np.testing.assert_allclose(roots, result.samples["root_age"][0], rtol=1e-12)
    for method in ("consensus", "mcc"):
        tree = dendropy.Tree.get(path=tmp_path / f"{method}.tre", schema="nexus", preserve_underscores=True)
        root = max(tree.calc_node_root_distances())
        found = {frozenset(leaf.taxon.label for leaf in node.leaf_iter()): root - node.root_distance for node in tree}
        ours = result.tree(method)
        clades = [frozenset(NAMES[tip] for tip in clade) for clade in members(ours.parent, len(NAMES))]
        assert found == pytest.approx(dict(zip(clades, ours.age, strict=True)), abs=1e-10)


def test_names_are_quoted_only_where_they_must_be(tmp_path):
    bare = ["Homo_sapiens", "cf._Ursus", "USNM-123", "12S_clone", "Ærø|x", "_R_a"]
    names = [*bare, "O'Hara", "A/H1N1", "a=b", "(x)", "2024"]
    result = written(tmp_path, names)
    for path in (tmp_path / "mcc.tre", tmp_path / "run1.trees"):
        text = path.read_text("utf-8")
        assert all(f"\t{name}\n" in text for name in bare)
        nexus = commonnexus.Nexus(text)
        assert (
            list(nexus.TAXA.TAXLABELS.labels.values())
            == list(nexus.TREES.translate_mapping.values())[: len(names)]
            == names
        )
        assert dendropy.Tree.get(data=text, schema="nexus", preserve_underscores=True).taxon_namespace.labels() == names
    newick = result.tree().newick()
    assert all(f"{name}:" in newick for name in (*bare, "A/H1N1"))
    assert set(
        dendropy.Tree.get(data=newick, schema="newick", preserve_underscores=True).taxon_namespace.labels()
    ) == set(names)


@pytest.mark.slow
def test_ape_and_coda_recover_the_ages(tmp_path):
    result = written(tmp_path, NAMES, runs=1)
    lines = output_of("Rscript", "-", folder=tmp_path, text=R_SCRIPT).splitlines()
    roots, consensus, mcc, logged, interval = (np.array(line.split(), float) for line in lines)
    np.testing.assert_allclose([roots, logged], [result.samples["root_age"][0]] * 2, rtol=1e-12)
    np.testing.assert_allclose(consensus, np.sort(result.tree("consensus").age), atol=1e-10)
    np.testing.assert_allclose(mcc, np.sort(result.tree("mcc").age), atol=1e-10)
    np.testing.assert_allclose(interval, [result.clades()[end][0] for end in ("hpd_low", "hpd_high")], rtol=1e-12)


@pytest.mark.slow
def test_the_log_analyser_of_beast_recovers_the_ages(tmp_path):
    result = written(tmp_path, NAMES, runs=1)
    if not BEAST.exists():
        pytest.skip("beast2-mcmc is not installed")
    analyser = ["-cp", f"{BEAST}/*:/usr/share/java/*", "beastfx.app.tools.LogAnalyser", "-b", "0", "run1.log"]
    rows = [line.split() for line in output_of("java", *analyser, folder=tmp_path).splitlines()]
    theirs = dict(zip(*(next(row for row in rows if row[:1] == [name]) for name in ("item", "root_age")), strict=False))
    ages = result.samples["root_age"][0]
    assert float(theirs["mean"]) == pytest.approx(result.clades()["mean"][0], rel=1e-5)
    assert float(theirs["median"]) == pytest.approx(np.sort(ages)[len(ages) // 2], rel=1e-5)  # the upper of the two


@pytest.mark.slow
def test_split_frequencies_and_asdsf_are_those_of_sumt(tmp_path):
    names = [f"t{number}" for number in range(12)]
    result = written(tmp_path, names)
    for run in (1, 2):  # MrBayes reads only its own dialect, in which [&R] needs no taxa block or annotation
        text = (tmp_path / f"run{run}.trees").read_text()
        trees = re.sub(r"\[&(rate|age)[^]]*\]", "", text[text.index("BEGIN TREES") :])
        (tmp_path / f"x.run{run}.t").write_text(f"#NEXUS\n{trees}")
    matrix = "".join(f"{name} A\n" for name in names)
    (tmp_path / "x").write_text(
        f"#NEXUS\nbegin data; dimensions ntax={len(names)} nchar=1; format datatype=dna; matrix\n{matrix};\nend;\n"
        "begin mrbayes; set autoclose=yes nowarn=yes; prset brlenspr=clock:uniform;\n"
        "sumt filename=x nruns=2 relburnin=no burnin=0 minpartfreq=0.1; quit; end;\n"
    )
    printed = output_of("mb", "x", folder=tmp_path, text="")
    asdsf = float(re.search(r"Average standard deviation of split frequencies = (\S+)", printed)[1])
    assert asdsf > 0.01
    assert result.summary.diagnosis.asdsf == pytest.approx(asdsf, abs=1e-6)

    def rows(suffix):
        lines = (tmp_path / f"x.{suffix}").read_text().splitlines()
        return {line.split()[0]: line.split()[1:] for line in lines if line[:1].isdigit()}

    clades = {key: frozenset(np.flatnonzero([mark == "*" for mark in row[0]])) for key, row in rows("parts").items()}
    theirs = {clades[key]: [float(cell) for cell in row[:5]] for key, row in rows("tstat").items()}
    frequencies = result.traces.split_frequencies()
    assert Counter(zip(frequencies.min(axis=0), frequencies.max(axis=0), strict=True)) == Counter(
        (low, high) for *_, low, high in theirs.values()
    )
    tree = result.tree()
    ours = dict(list(zip(members(tree.parent, len(names)), tree.support, strict=True))[len(names) : -1])
    assert ours and ours == pytest.approx({clade: row[1] for clade, row in theirs.items() if row[1] > 0.5})
