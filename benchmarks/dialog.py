"""Talks: follow-ups, corrections and facts, in hospitals that nothing was fitted to."""

import random
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks import CONFIG, WORK, data_folder, print_table
from benchmarks.selection import SEALED
from export import read_lines
from export.corpus import read_utterances
from robot_qa import Reply, Robot
from robot_qa.evaluation import as_share
from robot_qa.selection.understanding import likeliest
from robot_qa.text.normalize import matching_form

Turn = dict[str, Any]


def is_right(reply: Reply, turn: Turn) -> bool:
    if reply.act != turn["act"]:
        return False
    if reply.act == "clarify":  # An open question, or at least one sensible choice.
        return not (reply.choices and turn["expect"]) or bool({*reply.choices} & {*turn["expect"]})
    return reply.entry in turn["expect"] if turn["expect"] else reply.entry is None


def talk_through(robot: Robot, talk: Turn, words: Callable[[str], str] = str) -> list[Reply]:
    robot.forget()
    return [robot.ask(words(turn["text"])) for turn in talk["turns"]]


def measure(robot: Robot, talks: list[Turn], words: Callable[[str], str] = str) -> list[str]:
    turns = [turn for talk in talks for turn in talk["turns"]]
    replies = [reply for talk in talks for reply in talk_through(robot, talk, words)]
    pairs = [*zip(replies, turns, strict=True)]
    wrong = sum(
        reply.act == "answer" and reply.entry not in turn["expect"] for reply, turn in pairs
    )
    return [
        as_share(sum(is_right(*each) for each in pairs), len(turns)),
        as_share(wrong, len(turns)),
    ]


def after_a_talk(robot: Robot, talks: list[Turn], questions: list[Turn]) -> list[str]:
    """Top-1 and right answers: asked first, and asked at a random point of a random talk."""
    memories = []
    for talk in talks:
        robot.forget()
        for turn in talk["turns"]:
            robot.ask(turn["text"])
            memories += [robot.conversation.memory] * (turn["act"] != "farewell")
    chance, asked = random.Random(0), [each for each in questions if each["kind"] == "paraphrase"]
    counts = np.zeros((2, 2), int)
    for question in asked:
        for row, after in zip(counts, (False, True), strict=True):
            robot.forget()
            if after:
                robot.conversation.memory = chance.choice(memories)
            reply = robot.ask(question["text"])
            row += [reply.ranking[0] in question["expect"], reply.entry in question["expect"]]
    return [as_share(count, len(asked)) for count in counts.T.ravel()]


def added_ms(robot: Robot, talks: list[Turn]) -> list[str]:
    """Each turn in its talk, less the same words through safety and selection alone."""
    conversation, added = robot.conversation, []
    selector = conversation.selector
    for talk in talks:
        for reply in talk_through(robot, talk):
            started = perf_counter()
            conversation.safety.assess(question := selector.read(reply.heard))
            selector.select(question)
            selected, asked = perf_counter(), question.respelled
            selector.models.understanding.read(asked.text, asked.tokens, asked.brief_states)
            added.append(reply.ms - 1000 * (2 * selected - started - perf_counter()))
    return [f"{ms:.1f} ms" for ms in (np.median(added), np.mean(added), np.percentile(added, 95))]


def dialog_acts(robot: Robot) -> list[list[str]]:
    """Another writer's phrasings. There are only so many ways to say yes, so some are not new."""
    known = {matching_form(text) for group in read_utterances() for text in group.spoken}
    lines, read = read_lines(SEALED / "acts.jsonl"), robot.conversation.selector.read
    right = [likeliest(read(line["text"]).understood.act) == line["act"] for line in lines]
    new = [*compress(right, (matching_form(line["text"]) not in known for line in lines))]
    return [["All", as_share(sum(right), len(right))], ["New", as_share(sum(new), len(new))]]


def transcripts(file: Path) -> Callable[[str], str]:
    return {line["text"]: line["heard"] for line in read_lines(file)}.__getitem__


def main() -> None:
    general = data_folder() / "desk" / "general"
    hospitals = {
        "General": (general, general / "knowledge.csv", WORK / "general-dialogs-heard.jsonl"),
        "Sealed": (SEALED, SEALED, SEALED / "dialogs-heard.jsonl"),
    }
    rows, after, times = [], [], []
    for name, (folder, knowledge, heard) in hospitals.items():
        robot, talks = Robot(knowledge, CONFIG), read_lines(folder / "dialogs.jsonl")
        rows.append([f"{name}, typed", *measure(robot, talks)])
        if heard.exists():  # `export.listen` makes it.
            rows.append([f"{name}, heard", *measure(robot, talks, transcripts(heard))])
        after.append([name, *after_a_talk(robot, talks, read_lines(folder / "questions.jsonl"))])
        times.append([name, *added_ms(robot, talks)])
    rows.append(["Sealed, facts", *measure(robot, read_lines(SEALED / "fact-dialogs.jsonl"))])
    print_table(["", "Turns right", "Wrong entries spoken"], rows)
    print_table(["", "Top-1, first", "After a talk", "Answered, first", "After a talk"], after)
    print_table(["Time added to a turn", "Median", "Mean", "95th percentile"], times)
    print_table(["Dialog act", "Right"], dialog_acts(robot))


if __name__ == "__main__":
    main()
