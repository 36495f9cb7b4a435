"""`doctor` and `hil`."""

import time
from argparse import Namespace
from contextlib import closing
from xml.etree import ElementTree

from msgspec.structs import replace

from robot_qa.audio import Samples
from robot_qa.audio.cards import SoundCard
from robot_qa.audio.files import read_speech, resampled
from robot_qa.bus.peer import Bus
from robot_qa.cli.arguments import CHECKS
from robot_qa.config import Config
from robot_qa.doctor import connections, installation
from robot_qa.errors import RobotQAError
from robot_qa.hil.rig import TAKES, Observed, Rig, judge
from robot_qa.hil.scenarios import STANDARD, Scenario, Turn, read_scenarios
from robot_qa.recognize import Recognizer
from robot_qa.robot import Robot
from robot_qa.text.normalize import tidy


def doctor(config: Config, options: Namespace) -> None:
    checks, failed = vars(installation) | vars(connections), []
    for name in options.only or CHECKS:
        try:
            print(f"ok    {name}: {checks[name](config)}", flush=True)
        except (RobotQAError, OSError) as error:
            print(f"FAIL  {name}: {error}".replace("\n", "\n      "), flush=True)
            failed.append(name)
    if failed:
        raise RobotQAError(f"Failed: {', '.join(failed)}.")


def hil(config: Config, options: Namespace) -> None:
    scenarios = [each for file in options.scenarios or [STANDARD] for each in read_scenarios(file)]
    if options.junit:
        options.junit.write_bytes(b"")  # now, rather than failing after the whole run
    robot = Robot(config=config)
    questions = {
        turn: read_speech(turn.audio) if turn.audio else resampled(robot.speech(turn.say))
        for scenario in scenarios
        for turn in scenario.turns
    }
    observed = _play(config, options, scenarios, questions)
    # Only now, so that the test's own recogniser cannot slow the robot's.
    recognizer = Recognizer(config)
    suite = ElementTree.Element("testsuite", name="robot-qa hil", tests=str(len(scenarios)))
    for scenario, (seconds, turns) in zip(scenarios, observed, strict=True):
        verdicts = [
            judge(turn, seen, recognizer.transcribe(seen.reply))
            for turn, seen in zip(scenario.turns, turns, strict=True)
        ]
        faults = "; ".join(f"turn {n}: {each}" for n, each in enumerate(verdicts, 1) if each)
        delays = ", ".join("none" if t.delay_s is None else f"{t.delay_s:.2f} s" for t in turns)
        print(f"{'FAIL' if faults else 'ok':<6}{scenario.name} ({delays}) {faults}".strip())
        names = {"classname": "hil", "name": tidy(scenario.name), "time": f"{seconds:.1f}"}
        case = ElementTree.SubElement(suite, "testcase", names)
        if faults:
            ElementTree.SubElement(case, "failure", message=tidy(faults))
        ElementTree.SubElement(case, "system-out").text = f"Replies after: {delays}"
    failures = len(suite.findall("*/failure"))
    suite.set("failures", str(failures))
    if options.junit:
        ElementTree.ElementTree(suite).write(options.junit, "utf-8", xml_declaration=True)
    if failures:
        raise RobotQAError(f"{failures} of {len(scenarios)} scenarios failed.")


def _play(
    config: Config, options: Namespace, scenarios: list[Scenario], questions: dict[Turn, Samples]
) -> list[tuple[float, list[Observed]]]:
    devices = replace(config.audio, microphone=options.microphone, loudspeaker=options.loudspeaker)
    observed = []
    with Bus(config.bus.folder, *TAKES, private=True) as bus, closing(SoundCard(devices)) as card:
        bus.join()
        rig = Rig(card, bus)
        for scenario in scenarios:
            rig.next_patient()
            started, turns = time.monotonic(), [rig.ask(questions[t]) for t in scenario.turns]
            observed.append((time.monotonic() - started, turns))
        rig.leave()
    return observed
