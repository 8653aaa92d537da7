"""The partition files of RAxML and IQ-TREE."""

import re
from dataclasses import dataclass
from pathlib import Path

from fbdmpi.errors import InputError
from fbdmpi.files.nexus import Command, commands, is_nexus
from fbdmpi.files.nexus_sets import definition, title
from fbdmpi.files.text import QUOTED, read_text

_MODEL = r"(?:[^\s,:={}]|\{[^{}]*\})+"  # braces hold values, with commas between them
_LINE = re.compile(rf"\s*(?:({_MODEL})\s*,)?([^=,]+)=([0-9\s,.\\/-]+);?\s*")


@dataclass(frozen=True)
class Subset:
    name: str
    sites: str
    model: str = ""  # or a data type, such as DNA, in the other program's words
    file: str = ""  # the alignment, if the subset names it
    place: str = ""


def is_partition_file(text: str) -> bool:
    if is_nexus(text):
        return re.search(r"(?i)\bcharset\b", text) is not None and not re.search(r"(?i)\bdimensions\b", text)
    return _LINE.fullmatch(text.lstrip().partition("\n")[0]) is not None and "," in text.partition("=")[0]


def read_partition_file(path: Path) -> list[Subset]:
    text, source = read_text(path), str(path)
    subsets = _nexus(text, source) if is_nexus(text) else _raxml(text, source)
    if not subsets:
        raise InputError(f"{source}: no partition was found. Give lines such as `DNA, cytb = 1-1140`, or CHARSETs.")
    return subsets


def _raxml(text: str, source: str) -> list[Subset]:
    subsets = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            place, parts = f"{source}, line {number}", _LINE.fullmatch(line.strip())
            if parts is None:
                raise InputError(rf"{place}: write a partition as `DNA, cytb = 1-1140` or `GTR+G, third = 3-1140\3`.")
            subsets.append(Subset(title(parts[2]), parts[3].replace("/", "\\"), parts[1] or "", "", place))
    return subsets


def _nexus(text: str, source: str) -> list[Subset]:
    """IQ-TREE's CHARPARTITION puts a model where NEXUS has a subset's name."""
    found = [command for command in commands(text, source) if command.block in ("sets", "assumptions", "mrbayes")]
    charsets = {each.name.lower(): each for each in (_charset(c) for c in found if c.name == "charset")}
    for command in [command for command in found if command.name == "charpartition"][-1:]:
        subsets = []
        for entry in re.findall(r"(?:[^,{}]|\{[^{}]*\})+", definition(command).body):
            parts = re.fullmatch(rf"({_MODEL})\s*:\s*({QUOTED}|[^\s{{]+)\s*(?:\{{[^{{}}]*\}})?", entry.strip())
            charset = charsets.get(title(parts[2]).lower()) if parts else None
            if parts is None or charset is None:
                raise InputError(f"{command.place}: write `{entry.strip()[:60]}` as a model, a colon and one CHARSET.")
            subsets.append(Subset(charset.name, charset.sites, parts[1], charset.file, command.place))
        return subsets
    return list(charsets.values())


def _charset(command: Command) -> Subset:
    charset = definition(command)
    file, _, sites = charset.members().rpartition(":")
    kind = re.match(r"(?i)\s*(dna|aa|bin|morph|codon[0-9]*)\s*,", sites)
    sites = sites[kind.end() :] if kind else sites
    return Subset(
        charset.name, sites.replace("*", "all"), kind[1] if kind else "", file.strip(" \t\n'\""), command.place
    )
