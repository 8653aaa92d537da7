"""The clocks that the partitions use."""

from typing import Literal

from fbdmpi.analysis.plain import Clock, Partition
from fbdmpi.analysis.refusal import Refusal, check_column_names
from fbdmpi.analysis.schema.clock import ClockSection
from fbdmpi.analysis.schema.file import AnalysisFile

_SCALES: tuple[Literal["variance", "log_variance", "log_sd"], ...] = ("variance", "log_variance", "log_sd")


def resolve_clocks(file: AnalysisFile, partitions: tuple[Partition, ...], notes: list[str]) -> tuple[Clock, ...]:
    check_column_names("clocks", file.clocks)
    clocks = [_clock("", file.clock, ("clock",))] if file.clock else []
    clocks += [_clock(name, section, ("clocks", name)) for name, section in file.clocks.items()]
    used = {partition.clock for partition in partitions}
    if "" in used and file.clock is None:
        raise Refusal(("clock",), f"this key is required when there are data. {file.help('clock')}")
    for name in file.clocks:
        if partitions and name not in used:
            raise Refusal(("clocks", name), f"no partition uses this clock. Give one `clock: {name}`, or remove it.")
    if any(clock.name not in used for clock in clocks):
        notes.append("The `clock` section is not used." if partitions else "There are no data, so no clock is used.")
    return tuple(clock for clock in clocks if clock.name in used)


def _clock(name: str, section: ClockSection, keys: tuple[str, ...]) -> Clock:
    scales = [scale for scale in _SCALES if section.given(scale)]
    if section.model == "strict":
        if scales:
            raise Refusal((*keys, scales[0]), "a strict clock has no variance. Remove it, or choose a relaxed model.")
        return Clock(name, "strict", section.rate, None)
    if not scales:
        raise Refusal((*keys, "variance"), f"this key is required. {section.help('variance')}")
    if len(scales) > 1:
        raise Refusal((*keys, scales[1]), "give only one of variance, log_variance and log_sd.")
    if scales[0] != "variance" and section.model != "lognormal":
        raise Refusal((*keys, scales[0]), "this belongs to the lognormal clock. Use variance.")
    return Clock(name, section.model, section.rate, getattr(section, scales[0]), scales[0])
