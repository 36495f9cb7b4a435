"""Turns a table's rows into entries, and notes each fault with its row."""

import hashlib
import re
from itertools import islice
from pathlib import Path

from robot_qa import limits
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.knowledge.columns import HEADER_ROWS, header_columns
from robot_qa.knowledge.recordings import read_recording
from robot_qa.knowledge.tables import Row, Table
from robot_qa.text.language import language_data
from robot_qa.text.normalize import matching_form, tidy

MOST_FAULTS = 100
FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")
Columns = dict[str, list[int]]


class EntryReader:
    def __init__(self) -> None:
        self.knowledge = Knowledge()
        self.faults: list[str] = []
        self._first_seen: dict[str, str] = {}

    def read(self, table: Table, folder: Path) -> bool:
        """Take the table's entries. False if it is no table of questions and answers at all."""
        header = self._find_header(table)
        if header is None:
            return False
        (number, names), columns = header
        if problem := _header_fault(columns):
            self.faults.append(f"{table.place}: row {number}: {problem}")
            return True
        width = len(names)
        if table.delimited and not "".join(names[columns["answer"][0] + 1 :]).strip():
            width = columns["answer"][0] + 1
        before = len(self.knowledge.entries)
        for number, cells in table.rows:
            if cells != names and any(cell.strip() for cell in cells):
                self._read_row(f"{table.place}: row {number}", cells, columns, width, folder)
            if len(self.faults) >= MOST_FAULTS:
                break
        self.knowledge.tables[table.place] = len(self.knowledge.entries) - before
        return True

    def _find_header(self, table: Table) -> tuple[Row, Columns] | None:
        """The first row that names both columns, or else the nearest thing to one."""
        nearest = None
        for row in islice(table.rows, HEADER_ROWS):
            columns = header_columns(row[1])
            if {"question", "answer"} <= columns.keys():
                return row, columns
            if {"question", "answer"} & columns.keys():
                nearest = max(nearest or (row, columns), (row, columns), key=lambda h: len(h[1]))
        return nearest

    def _read_row(
        self, place: str, cells: list[str], columns: Columns, width: int, folder: Path
    ) -> None:
        def texts(column: str) -> list[str]:
            return [cells[index] for index in columns.get(column, []) if index < len(cells)]

        question, answer, given_id, category, reading, recorded, action = (
            tidy("".join(texts(column)))
            for column in ("question", "answer", "id", "category", "reading", "recording", "action")
        )
        if is_comment(cells):
            self.knowledge.skipped.append(f"{place}: a comment, since it starts with #")
            return
        if not question and not answer:
            self.knowledge.skipped.append(f"{place}: neither a question nor an answer")
            return
        listed = (
            tidy(each) for cell in texts("phrasings") for each in re.split("[|｜;；\n]", cell)
        )
        phrasings = tuple(each for each in listed if re.search(r"\w", each))
        problem = text_fault(question, answer, phrasings)
        if reading and (fault := text_fault(question, reading, ())):
            problem = problem or fault.replace("the answer", "the reading")
        try:
            recording = read_recording(folder, recorded) if recorded else None
        except RobotQAError as error:
            problem = str(error)
        if any(cell.strip() for cell in cells[width:]):
            problem = "more cells than the header has. Quote text that has a comma, or head them."
        if problem:
            self.faults.append(f"{place}: {problem}")
            return
        own_id = given_id or _derived_id(question)
        entry = Entry(own_id, question, answer, category, phrasings, reading, recording, action)
        if self.claim(place, own_id, f"id {given_id}" if given_id else "question"):
            if len(self.knowledge.entries) == limits.ENTRIES:
                raise RobotQAError(f"{place}: over the limit of {limits.ENTRIES:,} entries.")
            self.knowledge.entries.append(entry)

    def claim(self, place: str, own_id: str, called: str) -> bool:
        """False, with a fault, if the id is taken."""
        if first := self._first_seen.get(own_id):
            self.faults.append(
                f"{place}: duplicate {called}, also at {first}. Change or remove one."
            )
        self._first_seen.setdefault(own_id, place)
        return not first


def is_comment(cells: list[str]) -> bool:
    return (first := cells[0].strip()).startswith("#") and not FORMULA_ERROR.fullmatch(first)


def _derived_id(question: str) -> str:
    return "Q" + hashlib.sha256((matching_form(question) or question).encode()).hexdigest()[:12]


def _header_fault(columns: Columns) -> str | None:
    for column in ("question", "answer"):
        if column not in columns:
            names = language_data("columns")[column]
            chinese = next(name for name in names if not name.isascii())
            return f"the {column} column is missing. Head it `{column}` or `{chinese}`."
    for column, places in columns.items():
        if len(places) > 1 and column in ("question", "answer", "id"):
            return f"there is more than one {column} column. Rename all but one."
    return None


def text_fault(question: str, answer: str, phrasings: tuple[str, ...]) -> str | None:
    for name, text in (("question", question), ("answer", answer)):
        if not text:
            return f"the {name} is empty. Fill it in, or remove the row."
        if FORMULA_ERROR.fullmatch(text):
            return f"the {name} is the formula error {text}. Mend the formula."
        if not re.search(r"\w", text) or re.search(r"\ufffd|\?{5}", text):
            return f"the {name} has no words, or lost some in saving. Retype it; save as UTF-8."
    if max(map(len, (question, answer, *phrasings))) > limits.TEXT_CHARACTERS:
        return f"a text is over the limit of {limits.TEXT_CHARACTERS:,} characters. Shorten it."
    return None
