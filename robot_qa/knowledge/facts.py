"""Turns a fact table into facts: a row for each subject, and a column for each attribute."""

import re
from itertools import islice

from robot_qa import limits
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Fact
from robot_qa.knowledge.columns import HEADER_ROWS, header_columns
from robot_qa.knowledge.entries import MOST_FAULTS, EntryReader, is_comment, text_fault
from robot_qa.knowledge.tables import Table
from robot_qa.text.language import language_data
from robot_qa.text.normalize import matching_form, tidy

BRACKETED = re.compile(r" ?[(（]([^()（）]*)[)）]")
LONGEST_UNIT = 2  # characters; more in a header's brackets is a remark


def read_facts(table: Table, reader: EntryReader) -> bool:
    """Into the reader's knowledge. False if the table has no subject column."""
    for number, names in islice(table.rows, HEADER_ROWS):
        columns = header_columns(names, "fact_columns")
        if "subject" in columns and sum(bool(name.strip()) for name in names) > 1:
            FactTable(table, names, columns, reader).read(number)
            return True
    return False


class FactTable:
    def __init__(
        self, table: Table, names: list[str], columns: dict[str, list[int]], reader: EntryReader
    ) -> None:
        self._table, self._names, self._columns, self._reader = table, names, columns, reader
        self._unspoken = {*columns.get("own", []), *table.hidden_columns}
        special = self._unspoken.union(*columns.values())
        headed = {at: _attribute(name) for at, name in enumerate(names) if at not in special}
        self._attributes = {at: name for at, name in headed.items() if name}
        self._headed = special.union(self._attributes)
        facts = reader.knowledge.facts
        self._owners = {matching_form(name): each.subject for each in facts for name in each.names}

    def read(self, header_row: int) -> None:
        table, faults, knowledge = self._table, self._reader.faults, self._reader.knowledge
        knowledge.skipped += [
            f"{table.place}: the column {tidy(name)} is hidden, or for staff"
            for at, name in enumerate(self._names)
            if at in self._unspoken and name
        ]
        headers = [*self._attributes.values()]
        if len({*headers}) < len(headers) or len(self._columns["subject"]) > 1:
            faults.append(
                f"{table.place}: row {header_row}: two columns are headed alike. Rename one."
            )
            return
        before = len(knowledge.facts)
        for number, cells in table.rows:
            place = f"{table.place}: row {number}"
            if cells == self._names or not "".join(cells).strip():
                continue
            if is_comment(cells):
                knowledge.skipped.append(f"{place}: a comment, since it starts with #")
            elif problem := self._read_row(place, cells + [""] * len(self._names)):
                faults.append(f"{place}: {problem}")
            if len(faults) >= MOST_FAULTS:
                break
            if len(knowledge.facts) > limits.ENTRIES:
                raise RobotQAError(f"{place}: over the limit of {limits.ENTRIES:,} facts.")
        knowledge.tables[table.place] = len(knowledge.facts) - before

    def _read_row(self, place: str, cells: list[str]) -> str | None:
        """The fault, if it has one."""
        [subject_at] = self._columns["subject"]
        written = tidy(cells[subject_at])
        listed = [
            *BRACKETED.findall(written),
            *(cells[at] for at in self._columns.get("aliases", [])),
        ]
        parts = map(tidy, re.split("[|｜;；、,，/\n]", "|".join(listed)))
        subject = BRACKETED.sub("", written)
        aliases = tuple(each for each in parts if len(matching_form(each)) > 1 and not _blank(each))
        facts = [
            Fact(subject, attribute, text, aliases)
            for at, attribute in self._attributes.items()
            if not _blank(text := tidy(cells[at]))
        ]
        if written == tidy(self._names[subject_at]):
            return "the header takes two rows. Give each column one header, in one row."
        if len(matching_form(subject)) < 2:
            return (
                "the subject is empty, or too short to be heard. Write it out, or remove the row."
            )
        if any(cell.strip() for at, cell in enumerate(cells) if at not in self._headed):
            return "more cells than the header has. Quote text that has a comma, or head them."
        for fact in facts:
            if fault := text_fault(subject, fact.text, ()):
                return fault.replace("the answer", "a cell")
            if re.fullmatch(language_data("facts")["ditto"], fact.text):
                return f"{fact.text} would be read aloud. Write the cell out."
        for name in (subject, *aliases):
            if (owner := self._owners.setdefault(matching_form(name), subject)) != subject:
                return f"{name} also names {owner}. Remove one."
        if all(self._reader.claim(place, each.entry.id, each.entry.id) for each in facts):
            self._reader.knowledge.facts += facts
        return None


def _attribute(header: str) -> str:
    """潜伏期（天） keeps its unit, and 症状（不超过50字） loses its remark."""

    def unit(bracket: re.Match[str]) -> str:
        is_unit = len(bracket[1]) <= LONGEST_UNIT and not bracket[1].endswith("填")
        return bracket[0] if is_unit else ""

    return BRACKETED.sub(unit, tidy(header)).strip("*＊ ")


def _blank(cell: str) -> bool:
    return not re.search(r"\w", cell) or cell.lower() in language_data("facts")["blanks"]
