"""Tables of results, saved as TSV and Markdown."""

import math
from pathlib import Path

Row = dict[str, str]


def rounded(value: float) -> str:
    return "none" if math.isnan(value) else f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def markdown(rows: list[Row]) -> str:
    head, *body = _cells(rows)
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    lines = [head, ["-" * width for width in widths], *body]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def save(rows: list[Row], stem: Path) -> None:
    stem.with_suffix(".tsv").write_text("".join("\t".join(line) + "\n" for line in _cells(rows)))
    stem.with_suffix(".md").write_text(markdown(rows))


def _cells(rows: list[Row]) -> list[list[str]]:
    return [list(rows[0]), *(list(row.values()) for row in rows)]
