"""What noise and hesitation cost, and whether a lobby by itself makes the robot speak."""

import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks import CONFIG, data_folder, print_table, spoken_questions
from benchmarks.simulation import Simulation
from export.acoustics import Acoustics, at_level
from robot_qa import Robot
from robot_qa.audio import RATE, Samples
from robot_qa.audio.files import read_speech
from robot_qa.bus.messages import Response, Transcript
from robot_qa.evaluation import as_share
from robot_qa.hil.recording import STEP, levels, speech_span
from robot_qa.shipped import SAMPLE_HOSPITAL

PATIENT_DB, LOBBY_DB = -26, -36
PAUSE_S, LOBBY_S = 0.8, 600


def with_pause(clip: Samples) -> Samples:
    """At the quietest moment of its middle third."""
    first, last = speech_span(clip)
    start, end = (2 * first + last) // 3, (first + 2 * last) // 3
    at = start + int(levels(clip[start:end]).argmin()) * STEP
    return np.insert(clip, at, np.zeros(int(PAUSE_S * RATE)))


def top1(robot: Robot, questions: Sequence[tuple[Samples, list[str]]]) -> list[bool]:
    """Through echo cancellation and end-pointing. A question cut in two counts by its last part."""
    simulation, right = Simulation(robot), []
    for clip, expect in questions:
        simulation.log.clear()
        simulation.hear(clip, then_s=2)
        texts = [each.text for each in simulation.log if isinstance(each, Transcript) and each.text]
        robot.forget()
        right.append(bool(texts) and bool({*robot.ask(texts[-1]).ranking[:1]} & {*expect}))
    return right


def lobby_sound(data: Path, acoustics: Acoustics) -> Samples:
    """Babble throughout, with a noise or someone reading aloud every few seconds."""
    chance, speech = random.Random(0), data / "speech"
    noises, talkers = (
        sorted((speech / name).glob("*.*[!l]")) for name in ("noise", "common_voice_zh")
    )
    sound, at = at_level(np.resize(acoustics.babble, LOBBY_S * RATE), LOBBY_DB), 0
    while (at := at + chance.randrange(3 * RATE, 9 * RATE)) < len(sound):
        talks = chance.random() < 0.6
        clip = read_speech(chance.choice(talkers if talks else noises))[: 8 * RATE]
        clip = at_level(
            acoustics.in_room(clip, chance.randrange(99)), LOBBY_DB + (3 if talks else 8)
        )
        sound[at : at + len(clip)] += clip[: len(sound) - at]
    return sound


def main() -> None:
    data, robot = data_folder(), Robot(SAMPLE_HOSPITAL, CONFIG)
    acoustics = Acoustics(data)
    clean = [(at_level(clip, PATIENT_DB), expect) for clip, expect in spoken_questions(data)]
    noisy = [
        (acoustics.in_lobby(clip, room, lead_s=2), expect)
        for room, (clip, expect) in enumerate(clean)
    ]
    results = {
        "Clean": top1(robot, clean),
        f"A pause of {PAUSE_S} s": top1(robot, [(with_pause(c), expect) for c, expect in clean]),
        "A room, and babble at 10 dB": (in_rooms := top1(robot, noisy)),
    }
    for number, name in enumerate(acoustics.rooms):
        results[f"… in {name}"] = in_rooms[number :: len(acoustics.rooms)]
    print_table(["", "Top-1"], [[n, as_share(sum(r), len(r))] for n, r in results.items()])
    simulation = Simulation(robot)
    simulation.hear(lobby_sound(data, acoustics), then_s=2)
    acts = Counter(each.act for each in simulation.log if isinstance(each, Response))
    print_table([f"{LOBBY_S} s of lobby noise", "Turns"], acts.most_common())


if __name__ == "__main__":
    main()
