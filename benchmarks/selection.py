"""Accuracy, refusal and safety on hospitals that nothing was fitted to."""

from pathlib import Path
from typing import Any

import msgspec

from benchmarks import CONFIG, WORK, data_folder, print_table
from benchmarks.peers import PEERS
from export import ROOT, read_lines
from robot_qa import Robot
from robot_qa.evaluation import Case, Outcome, as_share, score

SEALED = ROOT / "hospitals" / "sealed"


def measure(robot: Robot, lines: list[dict[str, Any]]) -> dict[str, str]:
    outcomes = []
    for line in lines:
        robot.forget()
        reply = robot.ask(line.get("heard", line["text"]))
        outcomes.append(Outcome(msgspec.convert(line, Case), reply))
    column = {name: as_share(*counts) for name, counts in score(outcomes).items()}
    entries = robot.knowledge.entries
    asked = [each for each in outcomes if each.kind == "paraphrase"]
    documents = [entry.question + entry.answer for entry in entries]
    for name, peer in PEERS.items():
        best = zip(peer([each.reply.heard for each in asked], documents), asked, strict=True)
        right = sum(entries[at].id in each.case.expect for at, each in best)
        column[f"top-1 of {name}"] = as_share(right, len(asked))
    return column


def heard_in_general(robot: Robot, general: Path) -> list[dict[str, Any]]:
    """Its recordings hold no emergencies; `export.listen` can speak them into the file below."""
    spoken, extra = general / "spoken", WORK / "general-heard.jsonl"
    recorded = read_lines(spoken / "manifest.jsonl")
    lines = [line | {"heard": robot.hear(spoken / line["audio"])} for line in recorded]
    return lines + (read_lines(extra) if extra.exists() else [])


def main() -> None:
    general = data_folder() / "desk" / "general"
    columns = {}
    robot = Robot(general / "knowledge.csv", CONFIG)
    columns["General, typed"] = measure(robot, read_lines(general / "questions.jsonl"))
    columns["General, heard"] = measure(robot, heard_in_general(robot, general))
    robot = Robot(SEALED, CONFIG)
    columns["Sealed, typed"] = measure(robot, read_lines(SEALED / "questions.jsonl"))
    columns["Sealed, heard"] = measure(robot, read_lines(SEALED / "heard.jsonl"))
    names = columns["General, typed"]
    rows = ([name, *(column.get(name, "") for column in columns.values())] for name in names)
    print_table(["", *columns], rows)


if __name__ == "__main__":
    main()
