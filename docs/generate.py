"""Writes keys.md from the schema and commands.md from the command line: python docs/generate.py"""

import inspect
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from fbdmpi.cli import app
from fbdmpi.config.fields import Duration, Section
from fbdmpi.config.schema import clades, clock, file, mcmc, partitions, taxa, tree
from fbdmpi.config.sections import Choice

NOTICE = "<!-- Written by docs/generate.py. Edit the help texts in the source. -->"
BAR = "\\|"
SECTIONS: dict[type[Section], tuple[str, str]] = {
    file.AnalysisFile: ("Top level", "analysis-file.md"),
    taxa.TableSection: ("Taxa from a table", "taxa.md#the-table"),
    taxa.TaxonRow: ("A taxon", "taxa.md#the-table"),
    file.TimeSection: ("Time", "taxa.md#taxa"),
    partitions.PartitionSection: ("A partition", "characters.md#partitions"),
    partitions.Template: ("Partitions from the data", "characters.md#partitions-from-the-data"),
    clades.CladeSection: ("A clade", "taxa.md#clades"),
    tree.TreeSection: ("Tree", "analysis-file.md#the-tree"),
    file.HyperpriorSection: ("Calibration hyperprior", "node-dating.md"),
    clock.ClockSection: ("A clock", "analysis-file.md#clocks"),
    mcmc.McmcSection: ("Sampling", "running.md"),
    mcmc.UntilSection: ("Stopping rule", "running.md#the-stopping-rule"),
}
WORDS = {
    "str": "text",
    "float": "number",
    "int": "whole number",
    "bool": "`true` or `false`",
    "tuple": "range",
    "Prior": "[prior](analysis-file.md#priors)",
    "CharacterModel": "[model](characters.md#models)",
    "Walk": "[walk](rates.md#smoothed-rates)",
    "Grid": "[grid](rates.md#intervals)",
    "SimplexPrior": "prior or list",
}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', BAR) for cell in line)} |" for line in lines)


def kind(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return "time" if annotation == Duration else kind(parts[0])
    if origin in (Union, UnionType):
        return "; ".join(kind(part) for part in parts if part is not NoneType)
    if origin is Literal:
        return ", ".join(f"`{part}`" for part in parts)
    if origin is list or parts[-1:] == (...,):
        return "list"
    if origin is dict:
        return f"by name, {kind(parts[1])}" if "](#" in kind(parts[1]) else "mapping"
    if annotation in SECTIONS:
        title = SECTIONS[annotation][0].lower()
        return f"[{title}](#{title.replace(' ', '-')})"
    return WORDS[annotation.__name__]


def key_rows(section: type[Section]) -> list[list[str]]:
    """A section that chooses a model has its own keys, and those of each model."""
    rows = [key_row(section, key) for key in section.__annotations__ if key in section.model_fields]
    if not issubclass(section, Choice) or section.chooser not in section.__annotations__:
        return rows
    owners: dict[tuple[str, ...], list[str]] = {}
    for name, variant in section.variants().items():
        for key in (key for key in variant.model_fields if key not in section.model_fields):
            owners.setdefault(tuple(key_row(variant, key)), []).append(name)
    for (*cells, meaning), names in owners.items():
        others = [name for name in section.variants() if name not in names]
        whose = f"all but {', '.join(others)}" if 2 * len(others) < len(names) else ", ".join(names)
        rows.append([*cells, f"{meaning} For {whose}." if others else meaning])
    return rows


def key_row(section: type[Section], key: str) -> list[str]:
    field, takes = section.model_fields[key], kind(section.__annotations__[key])
    default = "required" if field.is_required() else ""
    if isinstance(field.default, str | int | float) and field.default != "":
        value = str(field.default).lower() if isinstance(field.default, bool) else str(field.default).removesuffix(".0")
        default = f"`{value}s`" if takes == "time" else f"`{value}`"
    return [f"`{key}`", takes, default, str(field.description).replace("*", "\\*")]


def keys_page() -> str:
    parts = [NOTICE, "# Every key of the analysis file", "A number in place of a prior fixes the value."]
    for section, (title, page) in SECTIONS.items():
        parts += [f"## {title}", table(["Key", "Takes", "Default", "Meaning"], key_rows(section)), f"[More]({page})"]
    return "\n\n".join(parts) + "\n"


def option_row(option: Any) -> list[str]:
    meaning, _, stated = option.help.partition("  [default: ")
    default = stated.removesuffix("]") or ("" if option.default in (None, False) else str(option.default))
    name = f"{option.opts[0]} {option.metavar or ''}" if option.opts[0].startswith("-") else option.metavar
    return [f"`{name.strip()}`", "required" if option.required else default, meaning]


def commands_page() -> str:
    parts = [NOTICE, "# Commands", "`fbdmpi COMMAND --help` prints the same, and `fbdmpi --version` the release."]
    for name, command in typer.main.get_command(app).commands.items():  # type: ignore[attr-defined]
        paragraphs = inspect.cleandoc(command.help).split("\n\n")
        parts += [f"## `fbdmpi {name}`", *(f"```sh{text[1:]}\n```" if text[0] == "\b" else text for text in paragraphs)]
        parts.append(table(["Argument", "Default", "Meaning"], map(option_row, command.params)))
    return "\n\n".join(parts) + "\n"


PAGES = {"keys.md": keys_page, "commands.md": commands_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
