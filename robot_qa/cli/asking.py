"""`ask` and `keywords`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from msgspec import Struct

from robot_qa.cli.batches import at_line, print_json, read_batch
from robot_qa.config import Config
from robot_qa.dialog.reply import Reply
from robot_qa.errors import RobotQAError
from robot_qa.robot import Robot

SHADES = "▁▂▃▄▅▆▇█"


class Turn(Struct):
    text: str | None = None
    audio: str | None = None
    """Wins over `text`, which a manifest gives as the reference."""


class Talk(Turn):
    turns: list[Turn] | None = None


class Text(Struct):
    text: str


def words_of(turn: Turn, robot: Robot, folder: Path) -> str:
    if turn.audio is not None:
        return robot.hear(folder / turn.audio)
    if turn.text is None:
        raise RobotQAError('Give "text", "audio" or "turns".')
    return turn.text


def ask(config: Config, options: Namespace) -> None:
    robot = Robot(config=config)
    if options.batch:
        if options.reply_wav:
            raise RobotQAError("--reply-wav takes one question. Leave out --batch.")
        _ask_batch(robot, options)
        return
    _ = robot.knowledge  # A bad file is reported before any model is fetched.
    # Bytes that are not text would otherwise fail only when the reply is printed.
    text = robot.hear(options.audio) if options.audio else options.text
    reply = robot.ask(text.encode(errors="replace").decode(), options.explain)
    if options.json:
        print_json(reply.to_json())
    else:
        print("\n".join([*([f"heard: {text}"] if options.audio else []), _describe(reply)]))
    if options.reply_wav:
        from robot_qa.audio.files import write_wav

        write_wav(options.reply_wav, robot.speech(*reply.parts, manner=reply.manner))


def _ask_batch(robot: Robot, options: Namespace) -> None:
    talks = read_batch(options.batch, Talk)
    conversation, faults = robot.conversation, []
    for number, talk in talks.items():
        conversation.forget()
        try:
            with at_line(options.batch, number):
                replies = [
                    robot.ask(words_of(turn, robot, options.batch.parent), options.explain)
                    for turn in ([talk] if talk.turns is None else talk.turns)
                ]
        except RobotQAError as error:  # It still gets its line, so that the others stay in step.
            faults.append(str(error))
            print_json({"error": str(error)})
            continue
        if not options.json:
            print(" / ".join(map(_describe, replies)), flush=True)
        elif talk.turns is None:
            print_json(replies[0].to_json())
        else:
            print_json({"turns": [reply.to_json() for reply in replies]})
    if faults:
        raise RobotQAError("\n".join(faults))


def _describe(reply: Reply) -> str:
    label = " ".join([reply.act, *([reply.entry] if reply.entry else reply.choices)])
    lines = [f"{label}: {reply.text}".strip()]
    return "\n".join(lines + (_reasons(reply.explanation) if reply.explanation else []))


def _reasons(explanation: dict[str, Any]) -> list[str]:
    def listed(values: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.2f}" for name, value in values.items())

    peak = max(weight for _, weight in explanation["attention"]) or 1
    shaded = (
        f"{each}{SHADES[int(weight / peak * 7)]}" for each, weight in explanation["attention"]
    )
    lines = [
        f"respelled:  {explanation['respelled']}",
        f"understood: {', '.join(map(' '.join, explanation['understood'].items()))}",
        f"keywords:   {listed(explanation['keywords'])}",
        f"attention:  {' '.join(shaded)}",
        f"risk:       {listed(explanation['risk'])}",
        *(f"background: {line}" for line in explanation["background"]),
    ]
    for each in explanation["candidates"]:
        lines.append(f"{each['probability']:.3f} {each['entry']} {each['question']}")
        lines.append(f"      {listed(each['scores'])}")
    return lines


def keywords(config: Config, options: Namespace) -> None:
    robot = Robot(config=config)

    def show(text: str) -> None:
        found = robot.keywords(text, options.top)
        if options.json:
            print_json({"keywords": found})
        else:
            print(" ".join(found))

    if options.batch is None:
        show(options.text)
        return
    for number, line in read_batch(options.batch, Text).items():
        with at_line(options.batch, number):
            show(line.text)
