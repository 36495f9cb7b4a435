"""Decides which files are knowledge. A stray file must not become public speech."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from robot_qa import limits
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Knowledge
from robot_qa.knowledge.entries import EntryReader
from robot_qa.knowledge.facts import read_facts
from robot_qa.knowledge.tables import read_tables, read_text
from robot_qa.shipped import SAMPLE_FACTS, SAMPLE_HOSPITAL
from robot_qa.text.normalize import tidy

TABLES = (".csv", ".tsv", ".xlsx", ".xlsm")
BACKGROUND, FACTS = "knowledge.txt", "facts"
NOT_A_TABLE = "not a CSV, TSV or xlsx table"
NO_HEADER = (
    "the question and answer columns are missing. Add a header row with `question,answer` or"
    f" `问题,答案`, or move the file away. A fact table belongs in {FACTS}/."
)
NO_SUBJECT = "the subject column is missing. Head it `subject` or `疾病`, beside the attributes."
log = logging.getLogger(__name__)


def or_sample(paths: Sequence[Path]) -> tuple[Path, ...]:
    if not paths:
        log.warning("Using the fictional sample hospital. Name your own with --knowledge.")
    return tuple(paths) or (SAMPLE_HOSPITAL, SAMPLE_FACTS)


def load_knowledge(paths: Sequence[Path]) -> Knowledge:
    """All the entries, or an error with a line for each fault."""
    reader = EntryReader()
    for file in knowledge_files(paths, reader.knowledge):
        try:
            _read_file(file, reader)
        except OSError as error:
            reader.faults.append(f"{file}: {error.strerror}.")
        except RobotQAError as error:
            reader.faults.append(str(error))
    if not reader.faults and not reader.knowledge.entries and not reader.knowledge.facts:
        named = ", ".join(map(str, paths))
        reader.faults += [f"{named}: no entries. Add a table with questions and answers."]
        reader.faults += [f"skipped {reason}" for reason in reader.knowledge.skipped[:10]]
    if reader.faults:
        raise RobotQAError("\n".join(reader.faults))
    return reader.knowledge


def knowledge_files(paths: Sequence[Path], knowledge: Knowledge) -> list[Path]:
    """What is left out is noted in `knowledge`."""
    try:
        return [*{f.resolve(): f for path in paths for f in _files(path, knowledge)}.values()]
    except OSError as error:
        raise RobotQAError(f"{error.filename}: {error.strerror}.") from None


def _files(path: Path, knowledge: Knowledge) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if child.name.startswith(("~$", ".")):
            knowledge.skipped.append(f"{child}: a lock file or a hidden one")
        elif child.is_dir() and child.name.lower() == FACTS:
            yield from _files(child, knowledge)
        elif child.is_dir():
            knowledge.skipped.append(f"{child}: a folder; only the top and {FACTS}/ are read")
        elif child.suffix.lower() in TABLES or child.name.lower() == BACKGROUND:
            yield child
        else:
            knowledge.skipped.append(f"{child}: {NOT_A_TABLE}")


def _read_file(file: Path, reader: EntryReader) -> None:
    knowledge = reader.knowledge
    if file.name.lower() == BACKGROUND:
        lines = [tidy(line[: limits.TEXT_CHARACTERS]) for line in read_text(file).splitlines()]
        knowledge.background += [line for line in lines if line and not line.startswith("#")]
        if len(knowledge.background) > limits.ENTRIES:
            raise RobotQAError(f"{file}: over the limit of {limits.ENTRIES:,} lines.")
        return
    # Excel's "Unicode Text" is a TSV named .txt. It counts only when it is named by itself.
    if file.suffix.lower() not in (*TABLES, ".txt") and file.stat():
        raise RobotQAError(f"{file}: {NOT_A_TABLE}. Save it as one.")
    of_facts, found = file.absolute().parent.name.lower() == FACTS, False
    for table in read_tables(file, "fact_columns" if of_facts else "columns"):
        if table.hidden:
            knowledge.skipped.append(f"{table.place}: a hidden sheet")
        elif read_facts(table, reader) if of_facts else reader.read(table, file.parent):
            found = True
        else:
            wanted = "subject" if of_facts else "question or answer"
            knowledge.skipped.append(f"{table.place}: no {wanted} column")
    if not found:
        raise RobotQAError(f"{file}: row 1: {NO_SUBJECT if of_facts else NO_HEADER}")
