"""Reads JSON Lines, and names the line of any fault."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from robot_qa.errors import RobotQAError
from robot_qa.knowledge.tables import read_text

Line = TypeVar("Line")


@contextmanager
def at_line(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except (RobotQAError, msgspec.DecodeError) as error:
        raise RobotQAError(f"{path}: line {number}: {error}") from None


def read_batch(path: Path, kind: type[Line]) -> dict[int, Line]:
    """By line number. All of it is checked before any of it is answered."""
    lines = {}
    for number, text in enumerate(read_text(path).split("\n"), 1):
        if text.strip():
            with at_line(path, number):
                lines[number] = msgspec.json.decode(text, type=kind)
    return lines


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False), flush=True)
