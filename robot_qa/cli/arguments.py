"""The commands and their arguments."""

from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from pathlib import Path

from robot_qa.services import NAMES, WORKERS

CHECKS = ("models", "provider", "answers", "knowledge", "disk", "bus", "devices", "alerts")


def parser() -> ArgumentParser:
    configured = ArgumentParser(add_help=False)
    configured.add_argument(
        "--config", type=Path, default=SUPPRESS, metavar="FILE", help="the TOML configuration"
    )
    top = ArgumentParser(
        "robot-qa", description="The voice of a hospital service robot.", parents=[configured]
    )
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, module: str, summary: str, knowledge: bool = False) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, parents=[configured])
        added.set_defaults(module=module)
        if knowledge:
            added.add_argument(
                "--knowledge", type=Path, action="append", metavar="PATH", help="a file or folder"
            )
            added.add_argument("--language", choices=("zh", "en"), default="zh")
        return added

    ask = command("ask", "asking", "answer a typed or recorded question", knowledge=True)
    question = ask.add_mutually_exclusive_group(required=True)
    question.add_argument("text", nargs="?", metavar="TEXT")
    question.add_argument("--audio", type=Path, metavar="FILE", help="WAV, FLAC, Ogg or MP3")
    question.add_argument("--batch", type=Path, metavar="FILE", help="JSON Lines")
    ask.add_argument("--json", action="store_true")
    ask.add_argument("--explain", action="store_true", help="show keywords, scores and attention")
    ask.add_argument("--reply-wav", type=Path, metavar="FILE", help="save the spoken reply")

    run = command("run", "serving", "listen and answer aloud", knowledge=True)
    run.add_argument("--console", metavar="HOST:PORT", help="not in this version")
    service = command("service", "serving", "run one service by itself", knowledge=True)
    service.add_argument("name", choices=NAMES)
    demo = command("demo", "serving", "send a recorded question through the whole bus")
    demo.add_argument("--wav", type=Path, default=Path("reply.wav"), help="where the reply goes")

    check = command("check", "preparing", "validate knowledge, and list what can be spoken")
    check.add_argument("knowledge", type=Path, nargs="+", metavar="PATH")
    command("build", "preparing", "encode entries and render all speech now", knowledge=True)
    setup = command("setup", "preparing", "fetch and convert the speech models")
    setup.add_argument("--source", metavar="URL|FOLDER", help="in place of huggingface.co")
    setup.add_argument("--copy-to", type=Path, metavar="FOLDER", help="for a robot that is offline")

    say = command("say", "saying", "speak a text")
    say.add_argument("text", metavar="TEXT")
    say.add_argument("--wav", type=Path, metavar="FILE", help="save it instead")
    say.add_argument("--show", action="store_true", help="print the spoken form instead")

    keywords = command("keywords", "asking", "extract a text's keywords")
    text = keywords.add_mutually_exclusive_group(required=True)
    text.add_argument("text", nargs="?", metavar="TEXT")
    text.add_argument("--batch", type=Path, metavar="FILE", help="JSON Lines")
    keywords.add_argument("--top", type=positive, default=5, metavar="N")
    keywords.add_argument("--json", action="store_true")

    evaluate = command("evaluate", "evaluating", "score a list of test questions", knowledge=True)
    evaluate.add_argument("questions", type=Path, metavar="FILE", help="JSON Lines, CSV or xlsx")
    evaluate.add_argument("--json", action="store_true")
    _add_operations(command)
    return top


def _add_operations(command: Callable[..., ArgumentParser]) -> None:
    doctor = command("doctor", "checking", "check this robot, and name each mend", knowledge=True)
    doctor.add_argument("--only", action="append", choices=CHECKS, help="run just this check")
    hil = command("hil", "checking", "play scenarios to the running robot, and record it")
    hil.add_argument("scenarios", type=Path, nargs="*", metavar="FILE", help="TOML")
    hil.add_argument("--microphone", metavar="NAME", help="the one that records the robot")
    hil.add_argument("--loudspeaker", metavar="NAME", help="the one that plays the questions")
    hil.add_argument("--junit", type=Path, metavar="FILE", help="write a report")

    monitor = command("monitor", "monitoring", "print the bus, as JSON Lines")
    monitor.add_argument("--private", action="store_true", help="with patients' words")
    monitor.add_argument("--record", type=Path, metavar="FILE", help="keep it, for `replay`")
    replay = command("replay", "monitoring", "put a recorded log through one service", True)
    replay.add_argument("name", choices=WORKERS)
    replay.add_argument("log", type=Path, metavar="FILE")
    alerts = command("alerts", "monitoring", "list the open alerts")
    alerts.add_argument("--acknowledge", metavar="ID|all")

    policy = command("policy", "storing", "what the dialog policy has learnt on this robot")
    policy.add_argument("action", choices=("status", "reset"))

    store = command("knowledge", "storing", "the versions that the running robot serves", True)
    actions = store.add_subparsers(dest="action", required=True, metavar="ACTION")
    actions.add_parser("history", help="list the versions")
    publish = actions.add_parser("publish", help="publish the knowledge files now")
    publish.add_argument("--force", action="store_true", help="even over other changes")
    actions.add_parser("undo", help="go back one version")
    for name, path, summary in (
        ("backup", "FILE", "save the served version, with its recordings"),
        ("restore", "FILE", "publish a backup"),
        ("export", "FOLDER", "write the served version as a workbook"),
    ):
        actions.add_parser(name, help=summary).add_argument("path", type=Path, metavar=path)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
