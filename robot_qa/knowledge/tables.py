"""CSV, TSV and xlsx files as numbered rows of text."""

import csv
import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer

from robot_qa import limits
from robot_qa.errors import RobotQAError
from robot_qa.knowledge.columns import HEADER_ROWS, header_columns

Row = tuple[int, list[str]]
"""Its number as a spreadsheet shows it, and its cells."""


class Table(NamedTuple):
    place: str
    rows: Iterator[Row]
    hidden: bool = False


def read_text(path: Path) -> str:
    _refuse_large(path)
    encodings = ["utf_8", "gb18030", "utf_16"]
    found = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1).best()
    if found is None:
        raise RobotQAError(f"{path}: not UTF-8, GBK or UTF-16 text. Save it as CSV UTF-8.")
    return str(found)


def read_tables(path: Path) -> list[Table]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _sheets(path)
    text = read_text(path)

    def columns_found(delimiter: str) -> tuple[int, int]:
        """Those that it sets apart in a header; failing that, the lines that it occurs in."""
        top = [next(csv.reader([line], delimiter=delimiter), []) for line in lines]
        named = max((len(header_columns(cells)) for cells in top if len(cells) > 1), default=0)
        return named, sum(len(cells) > 1 for cells in top)

    lines = [line[:10_000] for line in text[:1_000_000].splitlines()[:HEADER_ROWS]]
    return [Table(str(path), _csv_rows(path, text, max(",\t;|", key=columns_found)))]


def _refuse_large(path: Path) -> None:
    if path.stat().st_size > limits.FILE_BYTES:
        raise RobotQAError(f"{path}: over the limit of {limits.FILE_BYTES >> 20} MB. Split it.")


def _csv_rows(path: Path, text: str, delimiter: str) -> Iterator[Row]:
    # Strict, or an unclosed quote would make the rows after it part of an answer.
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error as error:
        raise RobotQAError(
            f"{path}: row {number + 1}: a quotation mark is unmatched, or a cell is far too long"
            f" ({error}). Mend the cell, or save the file from a spreadsheet."
        ) from None


def _sheets(path: Path) -> list[Table]:
    import openpyxl

    _refuse_large(path)
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked <= limits.UNPACKED_BYTES:
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter
                sheets = openpyxl.load_workbook(path, data_only=True).worksheets
    except Exception as error:  # a damaged workbook raises a dozen kinds
        raise RobotQAError(
            f"{path}: not a readable workbook: damaged, locked with a password, or renamed from"
            " another format. Save it again as xlsx."
        ) from error
    if unpacked > limits.UNPACKED_BYTES:
        raise RobotQAError(
            f"{path}: unpacks to over the limit of {limits.UNPACKED_BYTES >> 20} MB. Split it."
        )
    return [
        Table(f"{path} [{sheet.title}]", _sheet_rows(sheet), sheet.sheet_state != "visible")
        for sheet in sheets
    ]


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    # The public iterators make every cell of the used range, which formatting can stretch to
    # a million rows.
    filled: dict[int, dict[int, str]] = {}
    for (row, column), cell in sheet._cells.items():
        if cell.value is not None and column <= limits.COLUMNS:
            filled.setdefault(row, {})[column] = _shown(cell)
    # A cell merged downwards holds for each of its rows.
    for merged in sheet.merged_cells.ranges:
        if text := filled.get(merged.min_row, {}).get(merged.min_col):
            for row in filled.keys() & range(merged.min_row, merged.max_row + 1):
                filled[row][merged.min_col] = text
    width = max((max(cells) for cells in filled.values()), default=0)
    for row, cells in sorted(filled.items()):
        yield row, [cells.get(column, "") for column in range(1, width + 1)]


def _shown(cell: Any) -> str:
    """What Excel made a date, a time or a number of, as it was typed."""
    value = cell.value
    if isinstance(value, datetime.datetime):
        return f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00")
    if isinstance(value, datetime.time):
        return f"{value.hour}:{value.minute:02}"
    if isinstance(value, int | float):
        if "%" in cell.number_format:
            return f"{value * 100:.12g}%"
        digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
        return f"{value:.15g}".zfill(digits)
    return str(value)
