"""The time from a question's last sound to its reply's first, from one recording of the room."""

import select
import subprocess
import sys
from collections.abc import Sequence

import numpy as np

from benchmarks import data_folder, print_table, spoken_questions
from benchmarks.live_robot import live_robot, room
from robot_qa.audio import RATE, Samples, Sound
from robot_qa.audio.cards import SoundCard
from robot_qa.audio.voice import level_db
from robot_qa.bus.peer import Bus
from robot_qa.evaluation import as_share
from robot_qa.hil.recording import STEP, levels, locate, record, speech_span
from robot_qa.hil.rig import TAKES, Rig, timed_reply
from robot_qa.shipped import SAMPLE_HOSPITAL

QUESTIONS_EVERY, STOCK_EVERY, INTERRUPTIONS = 2, 6, 9
TAPS = 64


def time_robot(rig: Rig, questions: Sequence[tuple[Samples, list[str]]]) -> list[float]:
    delays, right, wrong, early = [], 0, 0, 0
    for question, expect in questions:
        rig.next_patient()
        response, delay_s, _ = rig.ask(question, hear_out=False)
        delays.append(np.inf if delay_s is None or not (response and response.parts) else delay_s)
        if response:
            right += bool({response.entry, *response.choices} & {*expect})
            wrong += response.entry not in (None, *expect)
        early += delays[-1] < 0.15
    print(f"Answered rightly or offered: {as_share(right, len(questions))}; wrong entries: {wrong}")
    print(f"No reply: {np.isinf(delays).sum()}; too soon to be a reply to the whole: {early}\n")
    return delays


def time_stock(card: SoundCard, size: str, questions: Sequence[Samples]) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.stock_stack", size]
    delays = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as stack:
        assert (lines := stack.stdout)

        def until_listening() -> Samples:
            heard = record(card, 60, lambda: bool(select.select([lines], [], [], 0)[0]))
            lines.readline()
            return heard

        until_listening()
        for question in questions:
            lead = record(card, 0.3)
            card.play(Sound(question, RATE))
            delay_s, _ = timed_reply(question, np.concatenate([lead, until_listening()]))
            delays.append(delay_s or np.inf)
        stack.kill()
    return delays


def time_to_silence(rig: Rig, card: SoundCard, first: Samples, second: Samples) -> float:
    """The interruption is subtracted from the recording, which leaves the robot's voice."""
    rig.next_patient()
    rig.ask(first, hear_out=False)
    if level_db(record(card, 0.4)) < -50:
        return np.nan  # Its reply is already over.
    card.play(Sound(second, RATE))
    heard = np.pad(record(card, len(second) / RATE), TAPS)
    start, (begins, _) = locate(second[: 2 * RATE], heard) or 0, speech_span(second)
    heard = heard[start : start + begins + RATE * 3 // 2]
    copies = np.lib.stride_tricks.sliding_window_view(np.pad(second, TAPS // 2), TAPS)[: len(heard)]
    late = slice(begins + RATE // 2, None)
    robot = heard - copies @ np.linalg.lstsq(copies[late], heard[late])[0]
    record(card, 2.5)
    return float(np.flatnonzero(levels(robot[begins:]) > -42).max(initial=0) + 1) * STEP / RATE


def main() -> None:
    questions = spoken_questions(data_folder())[::QUESTIONS_EVERY]
    clips = [clip for clip, _ in questions]
    with room() as card:
        stock = {
            f"Stock, Whisper {size}": time_stock(card, size, clips[::STOCK_EVERY])
            for size in ("base", "small")
        }
        # The voice does not matter, since speech is rendered ahead, and this one renders quickly.
        with (
            live_robot(SAMPLE_HOSPITAL, "pyttsx3") as robot,
            Bus(robot.config.bus.folder, *TAKES, private=True) as bus,
        ):
            bus.join()
            card.close()  # What it heard while the robot started is stale.
            rig = Rig(card, bus)
            ours = time_robot(rig, questions)
            pairs = zip(clips[:INTERRUPTIONS], clips[::-1], strict=False)
            stops = np.array([time_to_silence(rig, card, *pair) for pair in pairs])
    delays = {"robot-qa": ours, "robot-qa, on the peers' questions": ours[::STOCK_EVERY]} | stock
    delays["Speech over the robot, to silence"] = stops[~np.isnan(stops)].tolist()
    rows = [
        [
            name,
            len(times),
            *(f"{t:.2f} s" for t in np.percentile(times, [50, 95], method="nearest")),
        ]
        for name, times in delays.items()
    ]
    print_table(["", "Questions", "Median", "95th percentile"], rows)


if __name__ == "__main__":
    main()
