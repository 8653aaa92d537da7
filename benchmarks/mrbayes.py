"""Running MrBayes in its most favourable setting, and reading its samples."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.efficiency import Samples, Trace
from benchmarks.jobs import Failure, Job
from benchmarks.mrbayes_input import nexus
from fbdmpi.models.priors import support
from fbdmpi.spec import Analysis, Partition, TimeTree
from fbdmpi.spec.forest import Forest

BEAGLE = "usebeagle=yes beaglethreads=no beaglescaling=dynamic"
BACK_ENDS = {
    "BEAGLE double SSE": f"{BEAGLE} beagleprecision=double beaglesse=yes",
    "BEAGLE single": f"{BEAGLE} beagleprecision=single beaglesse=no",
    "its own kernels": "usebeagle=no",
}
RUNS = 2
SAMPLES = 5000  # aimed at, for each run
PILOT_WORK = 2e8  # generations times cells of the matrix: about a second
PILOT_SITES = 16_000  # of a partition at most, since MrBayes's start-up is quadratic in them
DERIVED = {"Gen", "LnPr", "TH", "TL", "prop_ancfossil"}  # columns that the trees stand in for, or that are not watched


class MrBayes:
    def __init__(self, analysis: Analysis, folder: Path, seconds: int, seed: int) -> None:
        """Short pilots, which are not counted, choose the back end and the interval between samples."""
        self._analysis, self._folder, self._seconds, self._seed = analysis, folder, seconds, seed
        self._back_end, pace = self._fastest_back_end()
        self._interval = max(10, round(seconds / pace / SAMPLES))
        self.name = f"MrBayes ({self._back_end})"

    def start(self) -> Job:
        """It writes each sample out at once, so the limit on its CPU time loses at most one."""
        return self._job(self._analysis, self._folder, self._back_end, 2 * 10**9, self._interval, self._seconds)

    def samples(self) -> Samples:
        trees = [_lines(self._folder / f"run.run{run + 1}.t") for run in range(RUNS)]
        newicks = [[line for line in lines if line.lstrip().startswith("tree ")] for lines in trees]
        columns = read_logs(self._folder / "run", min(map(len, newicks)))
        heights = columns["TH"]
        count = heights.shape[1]
        rates = columns.get(
            "clockrate", np.full_like(heights, support(self._analysis.clocks[0].model.options["rate"])[0])
        )  # or fixed
        read = [
            [read_tree(text, len(self._analysis.taxa), heights[run, i], rates[run, i]) for i, text in enumerate(texts)]
            for run, texts in enumerate(lines[:count] for lines in newicks)
        ]
        return Samples(
            {"log_likelihood": columns.pop("LnL")} | {name: columns[name] for name in columns if name not in DERIVED},
            np.array([[tree.parent for tree in run] for run in read]),
            np.array([[tree.age for tree in run] for run in read]),
        )

    def _fastest_back_end(self) -> tuple[str, float]:
        """With the seconds that a generation takes on it."""
        pilot = replace(self._analysis, partitions=tuple(map(_shortened, self._analysis.partitions)))
        generations = max(50, round(PILOT_WORK / (_cells(pilot) + 10_000) * max(1, self._seconds / 300)))
        has_dna = any(
            not partition.model.name.startswith("Mk") for partition in pilot.partitions
        )  # BEAGLE takes no morphology
        pace, failure = {}, Failure()
        for number, back_end in enumerate(BACK_ENDS if has_dna else ["its own kernels"], 1):
            job = self._job(pilot, self._folder / f"pilot{number}", back_end, generations, generations)
            try:
                job.wait()
            except Failure as error:
                failure = error
                continue
            (used,) = re.findall(r"Analysis used ([\d.]+) seconds of CPU", job.output.read_text())
            pace[back_end] = max(float(used), 0.01) / generations * _cells(self._analysis) / _cells(pilot)
        if not pace:
            raise failure
        return min(pace.items(), key=lambda item: item[1])

    def _job(
        self, analysis: Analysis, folder: Path, back_end: str, generations: int, interval: int, limit: int = 0
    ) -> Job:
        folder.mkdir(parents=True, exist_ok=True)
        settings = f"autoclose=yes nowarn=yes quitonerror=yes precision=12 seed={self._seed} swapseed={self._seed}"
        mcmc = (
            f"nruns={RUNS} nchains=1 ngen={generations} samplefreq={interval} printfreq={100 * interval} "
            "mcmcdiagn=no checkpoint=no filename=run"
        )
        (folder / "input.nex").write_text(nexus(analysis, f"{settings} {BACK_ENDS[back_end]}", mcmc))
        return Job(["mb", "input.nex"], folder, [0], limit)


def _shortened(partition: Partition) -> Partition:
    kept = slice(PILOT_SITES)
    return replace(
        partition, cells=partition.cells[:, kept], states=partition.states[kept], ordered=partition.ordered[kept]
    )


def _cells(analysis: Analysis) -> int:
    return sum(partition.cells.size for partition in analysis.partitions)


def read_logs(stem: Path, most: int = sys.maxsize) -> dict[str, Trace]:
    """Each column as [run, sample], as far as all the runs have got."""
    logs = [_lines(Path(f"{stem}.run{run + 1}.p")) for run in range(RUNS)]
    if (count := min(most, *(len(log) - 2 for log in logs))) < 1:
        raise Failure("MrBayes had not begun to sample. Give more --seconds.")
    table = np.array([np.loadtxt(log[2 : 2 + count], ndmin=2) for log in logs]).transpose(2, 0, 1)
    return {name.removesuffix("{all}"): rows for name, rows in zip(logs[0][1].split(), table, strict=True)}


def _lines(path: Path) -> list[str]:
    """The whole ones."""
    return path.read_text().split("\n")[:-1] if path.exists() else []


def read_tree(line: str, taxa: int, height: float, clock_rate: float) -> TimeTree:
    """MrBayes gives the root's height and the branches as times multiplied by the clock rate."""
    newick = re.sub(r"\[[^]]*\]", "", line)
    parent, length = np.full(2 * taxa - 1, -1, np.int32), np.zeros(2 * taxa - 1)
    waiting: list[int] = []
    joined = taxa
    for label, number in re.findall(r"(\d+|\))(?::([^,);]+))?", newick[newick.index("(") :]):
        if label == ")":
            parent[waiting.pop()] = parent[waiting.pop()] = node = joined
            joined += 1
        else:
            node = int(label) - 1
        length[node] = float(number or 0)
        waiting.append(node)
    depth = Forest(parent[None]).sum_above(np.round(length / height * 2**52).astype(np.int64)) / 2**52
    return TimeTree(parent, (1 - depth) * height / clock_rate)
