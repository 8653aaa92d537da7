"""Trying an analysis without sampling it."""

import math
from dataclasses import replace
from pathlib import Path

from fbdmpi.analysis.describe import describe
from fbdmpi.analysis.load import load_analysis
from fbdmpi.analysis.plain import Analysis
from fbdmpi.files.text import counted
from fbdmpi.model.chain import Chain, memory_need, vector_path
from fbdmpi.runs.forecast import next_check, rough_size
from fbdmpi.runs.slots import new_chain
from fbdmpi.store.packing import Packer, character_taxa
from fbdmpi.store.records import Block
from fbdmpi.summaries.traces import capacity


def check(source: Path | Analysis) -> str:
    """Reads everything and builds the first chain. Returns the model and its needs as text, and writes nothing."""
    analysis = source if isinstance(source, Analysis) else load_analysis(source)
    settings = analysis.settings
    chain = new_chain(replace(analysis, settings=replace(settings, seed=settings.seed or 0)), 0, 0)
    megabytes, chains = math.ceil(memory_need(analysis) / 1e6), settings.runs * settings.chains
    return "\n".join(
        [
            describe(analysis).rstrip(),
            "",
            *(f"Note: {note}" for note in analysis.notes),
            f"Memory: {megabytes:,} MB a chain, {chains * megabytes:,} MB for {chains}, and about 200 MB a rank "
            "for Python and its libraries. "
            f"The checks of convergence take up to {rough_size(_checks(analysis, chain))}.",
            f"Sampling: {counted(chain.cycles_per_sample, 'cycle')} of moves a sample, the first "
            f"{chain.warmup_samples:,} samples in warm-up, on {vector_path()} kernels.",
            _disk(analysis, chain),
            f"{analysis.source} is ready to run: a starting tree was built.",
        ]
    )


def _checks(analysis: Analysis, chain: Chain) -> float:
    """Eight bytes for each column and clade of the samples that are held, and as much again to work in."""
    settings = analysis.settings
    held = min(capacity(settings), settings.samples or math.inf)
    return 16 * held * settings.runs * (len(chain.columns) + len(character_taxa(analysis)))


def _disk(analysis: Analysis, chain: Chain) -> str:
    settings, sample = analysis.settings, chain.sample()
    arrays = (sample.values, sample.tree.parent, sample.tree.age, sample.rate)
    each = Packer(analysis).pack(Block(0, *(array[None, None] for array in arrays))).nbytes  # type: ignore[arg-type]
    samples = settings.samples or next_check(0, chain.warmup_samples)
    fewest = "" if settings.samples else ", the fewest with which the rule can hold"
    return (
        f"Disk: about {rough_size(each)} a sample, and less with many sampled ancestors: "
        f"{rough_size(each * settings.runs * samples)} for {settings.runs} x {samples:,} samples{fewest}."
    )
