"""Trying an analysis without sampling it."""

import math
from dataclasses import replace
from pathlib import Path

from fbdmpi.analysis.describe import describe
from fbdmpi.analysis.load import load_analysis
from fbdmpi.analysis.plain import Analysis
from fbdmpi.model.chain import memory_need, vector_path
from fbdmpi.runs.slots import new_chain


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
            "for Python and its libraries.",
            f"Sampling: a sample every {chain.cycles_per_sample:,} cycles of moves, the first {chain.warmup_samples:,} "
            f"in warm-up, on {vector_path()} kernels.",
            f"{analysis.source} is ready to run: a starting tree was built.",
        ]
    )
