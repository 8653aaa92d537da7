"""How many ranks an analysis can use."""

import math
from pathlib import Path

from fbdmpi.io.text import counted
from fbdmpi.models.workload import Workload, workload
from fbdmpi.parallel.dealing import Dealing, deal
from fbdmpi.parallel.launch import can_start_ranks
from fbdmpi.runs.tempering import UMBRELLA_CHAINS
from fbdmpi.spec import Settings

LEAST_EFFICIENCY = 0.75  # of the ranks of a chain, for so many to be worth asking for
WIDEST = 4096  # ranks of a chain that are considered


def ranks_for(source: Path, out: Path, cores: int, **overrides: int | None) -> int:
    """To start on so many cores, for a run that was not told."""
    from fbdmpi.importers.load import load_analysis
    from fbdmpi.store.reader import Store, is_run

    store = Store(out) if is_run(out) else None
    analysis = store.header.analysis if store else load_analysis(source, **overrides)
    runs, chains = analysis.settings.runs, store.checkpoint.state.ladder.chains if store else analysis.settings.chains
    dealing = deal(runs * chains, [None] * cores, workload(analysis))
    ranks = _as_fast(dealing)
    if dealing.most_held == 1:  # spare ones take the leader's work, and any heated chains that the runs add
        may_add = store.checkpoint.state.chooses_chains if store else "chains" in analysis.settings.unstated
        ranks = min(max(ranks + 1, may_add * runs * UMBRELLA_CHAINS), cores)
    return ranks if ranks > 1 and can_start_ranks() else 1


def worthwhile_width(work: Workload) -> int:
    """The ranks that are worth asking for, for one chain."""
    widths = range(1, min(work.chunks, WIDEST) + 1)
    most = max(width for width in widths if work.time(1) >= LEAST_EFFICIENCY * width * work.time(width))
    return deal(1, [None] * most, work).width


def advice_on_ranks(settings: Settings, work: Workload, ranks: int = 0, is_treeless: bool = False) -> str:
    """With the options that would fill `ranks` if they are too many, or else twice as many as are worth it."""
    width, widest, count = worthwhile_width(work), deal(1, [None] * WIDEST, work).width, settings.runs * settings.chains
    useful = count * width
    wanted = ranks // width if ranks > useful + 1 else 2 * count  # chains
    each = "one for each chain" if width == 1 else f"{width} to share the sites of each chain"
    more = f" Up to {count * widest:,} still shorten the wait, by less and less." if widest > width else ""
    runs, chains = max(wanted // settings.chains, settings.runs + 1), max(wanted // settings.runs, settings.chains + 1)
    heated = f" `--chains {chains}` would use {chains * settings.runs * width:,}"
    if "chains" in settings.unstated:
        heated += ", but if the runs disagree they add heated chains by themselves, on any spare ranks."
    else:
        heated += ", which helps if the runs disagree."
    return (
        f"Ranks: {useful:,} {'is' if useful == 1 else 'are'} worth asking for, {each}.{more} "
        f"`--runs {runs}` would use {runs * settings.chains * width:,}, to reach the ESS sooner."
        f"{'' if is_treeless else heated}"
    )


def use_of_ranks(dealing: Dealing, ranks: int) -> str:
    spare, chains = ranks - len(dealing.ranks), len(dealing.groups)
    text = f" {dealing.width} ranks share the sites of each chain." if dealing.width > 1 else ""
    if 0 not in dealing.ranks:
        text += " One spare rank will do the saving and the checks of convergence."
        spare -= 1
    if spare:
        text += f" {counted(spare, 'spare rank')} will sleep: more --runs or --chains would use every rank."
    if dealing.most_held > 1 and dealing.width == 1:
        waste = f", and {_as_fast(dealing)} would be as fast as {ranks}" if _as_fast(dealing) < ranks else ""
        text += f" Chains take turns on a rank: {chains} ranks would run them all at once{waste}."
    return text


def _as_fast(dealing: Dealing) -> int:
    """The fewest ranks on which none holds more than on these."""
    return dealing.width * math.ceil(len(dealing.groups) / dealing.most_held)
