"""The ages of a table, rewritten with decimal points and in one unit."""

import re
from collections.abc import Iterator
from decimal import Decimal

from fbdmpi.errors import InputError
from fbdmpi.files.columns import AGE_COLUMNS, ERROR_COLUMNS, plain_header
from fbdmpi.files.units import MA, scaled, split_unit, unit_named, without_unit

Rows = tuple[tuple[int, dict[str, str]], ...]

_WITH_MARK = re.compile(r"(?<!\d)\d+[,.]\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[,.]\d{3}")
_UNIT_COLUMNS = ("unit", "units", "age_unit", "age_units", "time_unit")


def _ages(rows: Rows) -> Iterator[tuple[int, dict[str, str], str]]:
    """Each cell's line, row and column. An error counts only beside an age."""
    for line, row in rows:
        for column in row:
            if column in AGE_COLUMNS or (column in ERROR_COLUMNS and "age" in row):
                yield line, row, column


def use_decimal_points(rows: Rows, separator: str, source: str) -> None:
    """1,234 is read only where the separator or another age shows that commas mark decimals."""
    ages = [(line, row, column) for line, row, column in _ages(rows) if "(" not in row[column]]  # not priors
    numbers = (_WITH_MARK.findall(row[column]) for _, row, column in ages if "," in row[column])
    commas = [number for each in numbers for number in each if "," in number]
    is_decimal = separator == ";" or not all(map(_THOUSANDS.fullmatch, commas))
    for line, row, column in ages if commas else ():
        for number in _WITH_MARK.findall(row[column]):
            if _THOUSANDS.fullmatch(number) and ("." if is_decimal else ",") in number:
                raise InputError(
                    f"{source}, line {line}: the mark in {row[column]} may stand for decimals or thousands. "
                    "Write every age with a decimal point and no thousands mark."
                )
        row[column] = re.sub(r"(?<=\d),(?=\d)", ".", row[column])


def use_unit(rows: Rows, in_header: dict[str, Decimal], title: str, wanted: str | None, source: str) -> None:
    """An age's unit stands after it, in its row or in its header. One without any is in the wanted unit already."""
    target = unit_named(wanted or "Ma")
    words = plain_header(title)
    in_title = {without_unit(words[start.start() :][:30])[1] for start in re.finditer(r"(?<![a-z])ages?_", words)}
    for line, row, column in _ages(rows):
        cell, unit = split_unit(row[column])
        row[column] = cell
        in_row = next((unit_named(row[name]) for name in _UNIT_COLUMNS if name in row), None)
        unit = unit or in_row or in_header.get(column)
        if unit is None and in_title - {None, target or MA}:
            raise InputError(
                f"{source}: the lines above the header speak of ages in another unit than {wanted or 'Ma'}. "
                "Put the unit in the header, as in `age (ka)`."
            )
        if unit in (None, target or MA) or not any(map(str.isdigit, cell)):
            continue
        place = f"{source}, line {line}"
        if wanted is None or target is None:
            raise InputError(
                f"{place}: {column} is not in Ma. In what unit are the other ages and the rates of the analysis? "
                "Write `time: {unit: Ma}` there, or ka, years or Ga, and the table is converted to it."
            )
        assert unit is not None
        if (converted := scaled(cell, unit / target)) is None:
            raise InputError(
                f"{place}: {cell} cannot be converted to {wanted}, as numbers and ranges can. "
                "Give the table and `time.unit` the same unit."
            )
        row[column] = converted
