"""`evaluate`."""

import re
from argparse import Namespace
from pathlib import Path

import msgspec

from robot_qa.cli.asking import Turn, words_of
from robot_qa.cli.batches import at_line, print_json, read_batch
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.evaluation import Case, Outcome, as_share, score
from robot_qa.knowledge.loading import TABLES
from robot_qa.knowledge.tables import read_tables
from robot_qa.robot import Robot
from robot_qa.text.language import language_data
from robot_qa.text.normalize import tidy


def evaluate(config: Config, options: Namespace) -> None:
    robot, path = Robot(config=config), options.questions
    cases = (
        _read_table(path) if path.suffix.lower() in TABLES else list(read_batch(path, Case).items())
    )
    if not cases:
        raise RobotQAError(f"{path}: no questions. A table needs the columns `text` and `expect`.")
    known = {entry.id for entry in robot.knowledge.answers()}
    for number, case in cases:
        with at_line(path, number):
            if not case.text and not case.audio:
                raise RobotQAError('Give "text" or "audio".')
            if unknown := sorted(set(case.expect) - known):
                raise RobotQAError(f"No entry has the id {unknown[0]}. `check` lists the ids.")
    outcomes = []
    for number, case in cases:
        robot.forget()
        with at_line(path, number):
            reply = robot.ask(words_of(Turn(case.text, case.audio), robot, path.parent))
        outcomes.append(Outcome(case, reply))
    scores, misses = score(outcomes), [each for each in outcomes if each.missed]
    if options.json:
        listed = [{"kind": m.kind, "expect": m.case.expect} | m.reply.to_json() for m in misses]
        print_json({"scores": scores, "misses": listed})
        return
    for miss in misses:
        wanted, reply = " ".join(miss.case.expect) or miss.kind, miss.reply
        got = reply.entry or " ".join(reply.choices)
        print(f"miss: {reply.heard}  wanted {wanted}, got {reply.act} {got}".strip())
    for name, counts in scores.items():
        print(f"{name:<30}{as_share(*counts)}")


def _read_table(path: Path) -> list[tuple[int, Case]]:
    names = language_data("test_columns")
    field_of = {name: field for field in names for name in names[field]}
    cases = []
    for table in (each for each in read_tables(path) if not each.hidden):
        fields: list[str | None] = []
        for number, row in table.rows:
            cells = [tidy(cell) for cell in row]
            if "text" not in fields or "expect" not in fields:
                fields = [field_of.get(cell.lower()) for cell in cells]
            elif any(cells):
                given = {
                    name: cell for name, cell in zip(fields, cells, strict=False) if name and cell
                }
                expect = re.findall(r"[^\s,，;；、|]+", given.get("expect", ""))
                with at_line(path, number):
                    cases.append((number, msgspec.convert({**given, "expect": expect}, Case)))
    return cases
