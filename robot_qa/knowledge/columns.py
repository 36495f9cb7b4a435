"""Recognises a table's header."""

import re
import unicodedata
from functools import cache

from robot_qa.text.language import language_data
from robot_qa.text.normalize import HAN, simplified

HEADER_ROWS = 30  # A header is looked for this far down.


def header_columns(cells: list[str], kind: str = "columns") -> dict[str, list[int]]:
    """Where each known column stands, if these cells are a header."""
    columns: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        name = _plain(cell[:100])
        # A header in both languages, such as "问题 Question", counts by its Chinese half.
        if column := _names(kind).get(name) or _names(kind).get(re.sub(f"[^{HAN}]", "", name)):
            columns.setdefault(column, []).append(index)
    return columns


def _plain(header: str) -> str:
    header = simplified(unicodedata.normalize("NFKC", header)).lower()
    return re.sub(rf"\(.*?\)|[^a-z{HAN}]", "", header)


@cache
def _names(kind: str) -> dict[str, str]:
    known = language_data(kind)
    return {_plain(name): column for column, names in known.items() for name in names}
