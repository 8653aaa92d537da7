"""Starting or resuming a run, and the rounds that every rank follows."""

import secrets
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from fbdmpi.analysis.plain import Analysis, Settings
from fbdmpi.errors import InputError
from fbdmpi.model.chain import Chain, vector_path
from fbdmpi.runs.difference import difference
from fbdmpi.runs.ladder import first_ladder
from fbdmpi.runs.leader import Leader, Order, Pace
from fbdmpi.runs.progress import Progress, say, standard_console
from fbdmpi.runs.slots import Slots
from fbdmpi.runs.stop import Stop
from fbdmpi.runs.team import Team
from fbdmpi.runs.versions import versions
from fbdmpi.store.reader import is_run
from fbdmpi.store.records import Checkpoint, Header, State
from fbdmpi.store.writer import Writer, create, locked, require_unused

if TYPE_CHECKING:
    from fbdmpi.summaries.summary import Summary

ALONE = Pace(seconds=0.5, fewest_samples=1)
APART = Pace(seconds=1.0, fewest_samples=16)  # long rounds average out the waits, and a stop can cut them short
IN_STEP = Pace(seconds=0.25, fewest_samples=1)  # ranks that swap cannot leave a round early


@dataclass(frozen=True)
class Outcome:
    finished: bool  # or stopped early, and ready to resume
    summary: "Summary | None"  # on the leading rank


def run(
    source: Path | Analysis,
    out: Path,
    *,
    team: Team | None = None,
    stop: Stop | None = None,
    console: Console | None = None,
    **overrides: Any,
) -> Outcome:
    """Samples into `out` until done or stopped, and prints a summary. `overrides` are fields of `Settings`.

    Every rank of the team calls it. Only the leader reads or writes files.
    """
    team, stop, console = team or Team(), stop or Stop(), console or standard_console()
    with ExitStack() as stack:
        leader, brief = None, None
        with team.together():
            if team.leads:
                analysis, leader = _open(_load(source, overrides), out, stack)
                stored = (leader.writer.header, leader.writer.checkpoint) if leader else None
                brief = analysis, stored, bool(leader and leader.finished)
        analysis, stored, finished = team.broadcast(brief)
        if not finished:
            with team.together():
                slots = Slots(analysis, team)
                if stored:
                    _restore(slots, *stored, out)
            with team.together():
                if team.leads:
                    leader = leader or _begin(analysis, slots.chains[0], out, stack)
                    _announce(analysis, leader, team, console)
            stop.max_time = analysis.settings.max_time or stop.max_time
            _sample(slots, leader, team, stop, console)
        elif leader:
            say(console, f"{out} has already finished.")
        return team.broadcast(None) if leader is None else _close(leader, team, console)


def _load(source: Path | Analysis, overrides: dict[str, Any]) -> Analysis:
    from fbdmpi.analysis.load import load_analysis  # only the leader pays for the readers
    from fbdmpi.analysis.settings import overridden

    if isinstance(source, Analysis):
        return replace(source, settings=overridden(source.settings, overrides))
    return load_analysis(source, **overrides)


def _with_settings(analysis: Analysis, **changes: Any) -> Analysis:
    return replace(analysis, settings=replace(analysis.settings, **changes))


def _open(analysis: Analysis, out: Path, stack: ExitStack) -> tuple[Analysis, Leader | None]:
    """The analysis with its seed, and the leader of the run in `out` if there is one. Nothing is written."""
    seed = analysis.settings.seed
    if not is_run(out):
        require_unused(out)
        return _with_settings(analysis, seed=secrets.randbits(32) if seed is None else seed), None
    stack.enter_context(locked(out))
    writer = Writer(out)
    analysis = _with_settings(analysis, seed=writer.header.analysis.settings.seed if seed is None else seed)
    if found := difference(writer.header.analysis, analysis):
        raise InputError(
            f"{out} holds a run of another analysis: {found}. Undo the change to resume it, or give another --out."
        )
    return analysis, Leader(writer, analysis)


def _header(analysis: Analysis, chain: Chain) -> Header:
    constant = tuple(sorted(chain.may_be_constant))
    return Header(analysis, tuple(chain.columns), constant, chain.warmup_samples, chain.cycles_per_sample, versions())


def _begin(analysis: Analysis, chain: Chain, out: Path, stack: ExitStack) -> Leader:
    settings = analysis.settings
    stack.enter_context(locked(out))
    state = State(settings, first_ladder(settings.runs, settings.chains), (), vector_path(), versions())
    create(out, _header(analysis, chain), state)
    return Leader(Writer(out), analysis)


def _restore(slots: Slots, header: Header, checkpoint: Checkpoint, out: Path) -> None:
    if not slots.fits(header.columns, checkpoint.state.chains):
        raise InputError(
            f"{out} was written by a version of fbdmpi ({checkpoint.state.versions['fbdmpi']}) whose sampler differs "
            "from this one. It can still be exported. Resume it with that version, or give another --out."
        )
    slots.restore(header, checkpoint)


def _announce(analysis: Analysis, leader: Leader, team: Team, console: Console) -> None:
    settings, samples = analysis.settings, leader.traces.samples
    for note in (*leader.writer.warnings, *analysis.notes):
        say(console, f"Note: {note}")
    action = (
        f"Resuming {leader.writer.folder} from {samples:,} samples" if samples else f"Starting {leader.writer.folder}"
    )
    shape = f"{_counted(settings.runs, 'run')} of {_counted(settings.chains, 'chain')} on {_counted(team.size, 'rank')}"
    say(console, f"{action}: {shape}, seed {settings.seed}, {vector_path()} kernels.")
    say(console, f"{_goal(settings)}{_use_of_ranks(settings.runs * settings.chains, team.size)}")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _goal(settings: Settings) -> str:
    if settings.samples:
        return f"It ends at {settings.samples:,} samples a run."
    trees = f", ASDSF {settings.until_asdsf:g}" if settings.runs > 1 else ""
    return f"It ends at ESS {settings.until_ess:g}{trees} and R-hat under 1.01."


def _use_of_ranks(chains: int, ranks: int) -> str:
    if ranks > chains:
        return f" {_counted(ranks - chains, 'spare rank')} will sleep: more --runs or --chains would use every rank."
    if ranks < chains:
        return f" Chains take turns on a rank: {chains} ranks would run them all at once."
    return ""


def _sample(slots: Slots, leader: Leader | None, team: Team, stop: Stop, console: Console) -> None:
    pace = ALONE if team.size == 1 else IN_STEP if slots.swaps_cross_ranks else APART
    with ExitStack() as stack:
        if progress := leader and Progress(leader.traces, stop, console):
            stack.enter_context(progress.shown())
        while True:
            order: Order = team.broadcast(leader.order(pace) if leader else None)
            if order.save:
                states = team.gather(slots.states())
                if leader:
                    leader.save([state for held in states for state in held])
            if order.target is None:
                return
            if progress:
                progress.update()
            slots.set_heats(order.heats)
            _play_round(slots, order.target, team, stop)
            reports, reasons = team.gather(slots.report()), team.gather(stop.reason)
            if leader:
                leader.receive(reports, reasons)


def _play_round(slots: Slots, target: int, team: Team, stop: Stop) -> None:
    """Leaves every chain at one count: the target, or after a stop the furthest that any rank had got."""

    def interrupted() -> bool:
        if stop.reason:
            team.halt()
            return True
        return team.is_halted()

    if slots.swaps_cross_ranks:
        slots.sample_until(target)
    else:
        slots.sample_until(target, interrupted)
        slots.sample_until(team.largest(slots.samples))


def _close(leader: Leader, team: Team, console: Console) -> Outcome:
    from fbdmpi.summaries.summary import summarize
    from fbdmpi.summaries.tables import print_summary

    summary = summarize(leader.writer, leader.traces)
    summary = replace(
        summary, state=replace(summary.state, time_labels=leader.time_labels)
    )  # a finished run saves none
    print_summary(summary, console)
    if leader.stopped_by:
        say(console, f"Stopped by {leader.stopped_by}. The same command resumes {leader.writer.folder}.")
    elif not summary.converged:
        say(console, "To go on, ask for more samples, or for none in particular so that the stopping rule applies.")
    team.broadcast(Outcome(leader.finished, None))
    return Outcome(leader.finished, summary)
