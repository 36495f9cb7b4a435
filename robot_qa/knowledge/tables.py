"""CSV, TSV and xlsx files as numbered rows of text."""

import csv
import datetime
import io
import re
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
    delimited: bool = False
    """Its cells were split from text, so a stray delimiter can have cut one in two."""
    hidden_columns: tuple[int, ...] = ()


def read_text(path: Path) -> str:
    _refuse_large(path)
    encodings = ["utf_8", "gb18030", "utf_16"]
    found = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1).best()
    if found is None:
        raise RobotQAError(f"{path}: not UTF-8, GBK or UTF-16 text. Save it as CSV UTF-8.")
    return str(found)


def read_tables(path: Path, kind: str = "columns") -> list[Table]:
    """`kind` names the language's list of headers, by which the delimiter is found."""
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _sheets(path)
    text = read_text(path)

    def columns_found(delimiter: str) -> tuple[int, int]:
        """Those that it sets apart in a header; failing that, the lines that it occurs in."""
        top = [next(csv.reader([line], delimiter=delimiter), []) for line in lines]
        named = max(
            (len(header_columns(cells, kind)) for cells in top if len(cells) > 1), default=0
        )
        return named, sum(len(cells) > 1 for cells in top)

    lines = [line[:10_000] for line in text[:1_000_000].splitlines()[:HEADER_ROWS]]
    return [
        Table(str(path), _csv_rows(path, text, max(",\t;|", key=columns_found)), delimited=True)
    ]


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
                sheets = openpyxl.load_workbook(path, data_only=True, rich_text=True).worksheets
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
        Table(
            f"{path} [{sheet.title}]",
            _sheet_rows(sheet),
            sheet.sheet_state != "visible",
            hidden_columns=_hidden_columns(sheet),
        )
        for sheet in sheets
    ]


def _hidden_columns(sheet: Any) -> tuple[int, ...]:
    groups = (each for each in sheet.column_dimensions.values() if each.hidden)
    return tuple(at for each in groups for at in range(each.min - 1, min(each.max, limits.COLUMNS)))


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
    """The cell as staff see it, less what they struck out."""
    value, shape = cell.value, cell.number_format
    if isinstance(value, list):  # runs of text in several fonts
        return "".join(str(run) for run in value if not getattr(run, "font", cell.font).strike)
    if cell.font.strike:
        return ""
    if isinstance(value, datetime.datetime):
        day = f"{value.year}年" * ("y" in shape) + f"{value.month}月{value.day}日"
        return day + f"{value.hour}:{value.minute:02}" * ("h" in shape)
    if isinstance(value, datetime.time):
        return f"{value.hour}:{value.minute:02}"
    if isinstance(value, datetime.timedelta):
        return "{}:{:02}".format(*divmod(round(value.total_seconds() / 60), 60))
    if type(value) in (int, float):
        shape = re.sub(r"\[.*?]|_.|\\|\"", "", shape.split(";")[0])
        value *= 100 if "%" in shape else 1
        if not (digits := re.search(r"[#,]*(0+)(?:\.(0+))?", shape)):
            return re.sub("General|@|[#,.]+", f"{value:.15g}", shape)
        number = f"{value:.{len(digits[2] or '')}f}".zfill(len(digits[1]))
        return shape.replace(digits[0], number, 1)
    return str(value)
