"""Trying an analysis without sampling it."""

import math
from dataclasses import replace
from pathlib import Path

from fbdmpi.config.describe import describe
from fbdmpi.importers.load import load_analysis
from fbdmpi.io.text import counted
from fbdmpi.mcmc.chain import Chain, vector_path
from fbdmpi.mcmc.sample import Samples
from fbdmpi.models.trees import treeless
from fbdmpi.models.workload import workload
from fbdmpi.parallel.local_chains import new_chain
from fbdmpi.parallel.packing import Packer
from fbdmpi.runs.forecast import next_check, rough_size
from fbdmpi.runs.memory import Need, memory_need
from fbdmpi.runs.ranks import advice_on_ranks, worthwhile_width
from fbdmpi.spec import Analysis


def check(source: Path | Analysis) -> str:
    """Reads everything and builds the first chain. Returns the model and its needs as text, and writes nothing."""
    analysis = source if isinstance(source, Analysis) else load_analysis(source)
    chain = first_chain(analysis)
    return "\n".join(
        [
            describe(analysis).rstrip(),
            "",
            *(f"Note: {note}" for note in analysis.notes),
            advice_on_ranks(analysis.settings, workload(analysis), is_treeless=treeless.applies(analysis)),
            _memory(memory_need(analysis, chain)),
            f"Sampling: {counted(chain.cycles_per_sample, 'cycle')} of moves a sample, the first "
            f"{chain.warmup_samples:,} samples or more in warm-up, on {vector_path()} kernels.",
            _disk(analysis, chain),
            f"{analysis.source} is ready to run: a starting tree was built.",
        ]
    )


def first_chain(analysis: Analysis) -> Chain:
    settings = analysis.settings
    return new_chain(replace(analysis, settings=replace(settings, seed=settings.seed or 0)), 0, 0)


def _memory(need: Need) -> str:
    ranks = need.chains * worthwhile_width(need.work)
    spread = (
        f" On {ranks:,} ranks, {rough_size(need.of_rank(ranks))} on the first and "
        f"{rough_size(need.of_rank(ranks, is_first=False))} on each other."
    )
    added = need.most_chains - need.chains
    spare = f" It leaves room for {counted(added, 'heated chain')} that the runs may add." if added else ""
    return (
        f"Memory: up to {rough_size(need.of_rank(1))} on one rank.{spread if ranks > 1 else ''} That counts "
        f"{math.ceil(need.chain / 1e6):,} MB a chain, {rough_size(need.snapshot)} for each of its snapshots, and up to "
        f"{rough_size(need.checks)} for the checks of convergence.{spare}"
    )


def _disk(analysis: Analysis, chain: Chain) -> str:
    settings, sample = analysis.settings, chain.sample()
    each = Packer(analysis).pack(Samples({name: array[None, None] for name, array in sample.arrays.items()})).nbytes
    samples = settings.samples or next_check(0, chain.warmup_samples)
    fewest = "" if settings.samples else ", the fewest with which the rule can hold"
    return (
        f"Disk: about {rough_size(each)} a sample, and less with many sampled ancestors: "
        f"{rough_size(each * settings.runs * samples)} for {settings.runs} x {samples:,} samples{fewest}."
    )
