"""The table of taxa and their ages, as spreadsheets and text editors save it."""

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path

from fbdmpi.errors import InputError
from fbdmpi.files.text import NOT_SUPPORTED, read_text

_SEPARATORS = ("\t", ",", ";", "|", " ")
_ALIASES = {"min": "min_age", "max": "max_age"}  # RevBayes's names
_EMPTY = ("", "na", "n/a", "#n/a", "null", "-")
_AGE_COLUMNS = ("age", "min_age", "max_age")
_SUMMARY_ROWS = ("total", "totals", "grand total", "sum", "mean", "average")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_LINES_ABOVE_HEADER = 100
_LARGEST_MB = 20


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[str, ...]  # in lower case, with underscores
    rows: tuple[tuple[int, dict[str, str]], ...]  # (line, the cells that are not empty)


def read_table(path: Path) -> Table:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: {path.suffix} workbooks are {NOT_SUPPORTED}. Save the sheet as CSV or TSV.")
    lines = io.StringIO(read_text(path, _LARGEST_MB)).readlines()
    try:
        skipped, separator = _find_header(lines, path)
        (_, header), *records = _records(lines, skipped, separator)
    except csv.Error as error:
        raise InputError(f"{path}: the table cannot be read ({error}). Is a quote left open?") from None
    columns = [_column(cell) for cell in header]
    for column in ("taxon", "status", *_AGE_COLUMNS):
        if columns.count(column) > 1:
            raise InputError(f"{path}, line {skipped + 1}: two columns are named {column}. Remove or rename one.")
    rows = tuple(
        (line, row)
        for line, cells in records
        if cells != header and (row := _row(columns, cells, separator, f"{path}, line {line}"))
    )
    if not rows:
        raise InputError(f"{path}: the table has no rows below its header.")
    _use_decimal_points(rows, separator, path)
    return Table(str(path), tuple(dict.fromkeys(filter(None, columns))), rows)


def _column(cell: str) -> str:
    name = re.sub(r"[\s._-]+", "_", re.sub(r"(?<=[a-z])(?=Age)", "_", cell.strip("#\ufeff \t")).lower())
    return _ALIASES.get(name, name)


def _records(lines: list[str], skipped: int, separator: str) -> list[tuple[int, list[str]]]:
    """The header, and the later lines that are not comments."""
    kept = [
        (number, line.strip().replace("\t", " ") + "\n" if separator == " " else line)
        for number, line in enumerate(lines[skipped:], skipped + 1)
        if number == skipped + 1 or not line.startswith("#")
    ]
    reader = csv.reader((line for _, line in kept), delimiter=separator, skipinitialspace=True)
    records = [(kept[reader.line_num - 1][0], [cell.strip() for cell in cells]) for cells in reader]
    if len(records) < len(kept) and sum(line.count('"') for _, line in kept) % 2:
        raise csv.Error("it ends inside a quoted cell")
    return records


def _find_header(lines: list[str], path: Path) -> tuple[int, str]:
    """The header is the first line with a taxon column and ages beside it. It also shows the separator."""
    fallback = None
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for separator in _SEPARATORS:
            columns = {_column(cell) for cell in _records([line], 0, separator)[0][1]}
            if "taxon" in columns and columns & {*_AGE_COLUMNS, "fad", "lad"}:
                if separator != " " or not re.search("[,;|]", line):
                    return number, separator
            elif "taxon" in columns and separator != " ":
                fallback = fallback or (number, separator)
    if fallback:
        return fallback
    raise InputError(
        f"{path}: no header was found. The table needs a line that names its columns: "
        "taxon, and either age or min_age and max_age."
    )


def _row(columns: list[str], cells: list[str], separator: str, place: str) -> dict[str, str]:
    last_named = max(index for index, column in enumerate(columns) if column)
    if any(cells[last_named + 1 :]):
        raise InputError(
            f"{place}: the row has more cells than the header has names. "
            f"Name every column, and put a cell that holds the separator {separator!r} in double quotes."
        )
    if dict(zip(columns, cells, strict=False)).get("taxon", "").lower() in _SUMMARY_ROWS:
        raise InputError(f"{place}: this row sums up the table and is not a taxon. Remove it.")
    return {
        column: cell
        for column, cell in zip(columns, cells, strict=False)
        if column and cell and (column == "taxon" or cell.lower() not in _EMPTY)
    }


def _use_decimal_points(rows: tuple[tuple[int, dict[str, str]], ...], separator: str, path: Path) -> None:
    """1,234 is read only where the separator or another age shows that commas mark decimals."""
    ages = [(line, row, column) for line, row in rows for column in _AGE_COLUMNS if column in row]
    commas = [row[column] for _, row, column in ages if _DECIMAL_COMMA.fullmatch(row[column])]
    is_decimal = bool(commas) and (separator == ";" or not all(map(_THOUSANDS.fullmatch, commas)))
    for line, row, column in ages:
        if _THOUSANDS.fullmatch(row[column]) and ("." if is_decimal else ",") in row[column]:
            raise InputError(
                f"{path}, line {line}: the mark in {row[column]} may stand for decimals or thousands. "
                "Write every age with a decimal point and no thousands mark."
            )
        if _DECIMAL_COMMA.fullmatch(row[column]):
            row[column] = row[column].replace(",", ".")
