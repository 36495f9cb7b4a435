"""Start-up, an edit, idling, the robot's own echo, and memory over a thousand turns."""

import shutil
import time

import numpy as np

from benchmarks import CONFIG, WORK, data_folder, spoken_questions
from benchmarks.live_robot import LiveRobot, live_robot, room
from export import ROOT
from robot_qa import Robot
from robot_qa.audio import Samples, to_pcm
from robot_qa.audio.cards import SoundCard
from robot_qa.audio.files import resampled
from robot_qa.bus.messages import Play, Response, Transcript, Utterance
from robot_qa.bus.peer import Bus
from robot_qa.hil.recording import record
from robot_qa.hil.rig import TAKES, Rig
from robot_qa.knowledge import Part
from robot_qa.shipped import SAMPLE_HOSPITAL
from robot_qa.speak.cache import SpeechCache

SHORT_ANSWERS = ROOT.parent / "tests" / "data" / "knowledge.csv"
QUESTIONS = ("请问药房在哪里", "卫生间怎么走", "停车怎么收费", "在哪里抽血", "轮椅在哪里借")
EDITED = "药房已经搬到住院部一楼东侧，从大厅出去左转，工作日早上八点到下午五点开放。"
ECHO_TURNS, TURNS, IDLE_S = 50, 1000, 15


def idle_share(robot: LiveRobot, card: SoundCard) -> float:
    def used() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in robot.processes)

    before, started = used(), time.monotonic()
    record(card, IDLE_S)
    return (used() - before) / (time.monotonic() - started)


def replies_to_itself(robot: LiveRobot, card: SoundCard, clips: list[Samples]) -> str:
    folder = robot.config.bus.folder
    with Bus(folder, *TAKES, private=True) as bus, Bus(folder, Response) as onlooker:
        bus.join()
        onlooker.join()
        rig = Rig(card, bus)
        asked = [rig.ask(clips[turn % len(clips)]).response for turn in range(ECHO_TURNS)]
        record(card, 3)
        replies = [each for each in onlooker.arrived() if isinstance(each, Response) and each.parts]
    answered = sum(bool(each and each.entry) for each in asked)
    return f"{len(replies)} replies to {ECHO_TURNS} questions, {answered} with an entry"


def edit_to_speech_s(robot: LiveRobot) -> float:
    """The edited entry is asked for again and again, until its new sound comes."""
    [table] = robot.config.knowledge
    with Bus(robot.config.bus.folder, Response, Play) as bus:
        bus.join()
        table.write_text(table.read_text("utf-8").replace("药房在一楼大厅西侧。", EDITED), "utf-8")
        saved, turn, edited = time.monotonic(), 0, False
        while True:
            if not edited:
                turn = round(time.monotonic() * 1000)
                bus.publish(Transcript(turn=turn, text=QUESTIONS[0], ended=time.monotonic()))
            while message := bus.receive(0.3):
                edited |= isinstance(message, Response) and EDITED in message.parts
                if edited and isinstance(message, Play) and message.turn == turn:
                    return time.monotonic() - saved


def memory_mb(robot: LiveRobot, clips: list[Samples]) -> list[int]:
    """Summed PSS at every tenth of the turns. They enter at the recogniser, to save hours."""
    sizes = []
    with Bus(robot.config.bus.folder, Response, private=True) as bus:
        bus.join()
        for turn in range(1, TURNS + 1):
            now, pcm = time.monotonic(), to_pcm(clips[turn % len(clips)])
            bus.publish(Utterance(turn=round(now * 1000), pcm=pcm, state="end", ended=now))
            assert bus.receive(30)
            if turn % (TURNS // 10) == 0:
                time.sleep(0.5)
                sizes.append(sum(each.memory_full_info().pss for each in robot.processes) >> 20)
    return sizes


def main() -> None:
    shortest = sorted((clip for clip, _ in spoken_questions(data_folder())), key=len)[:20]
    speaker = Robot(config=CONFIG)
    questions = [resampled(speaker.speech(text)) * np.float32(0.5) for text in QUESTIONS]
    with room() as card, live_robot(SAMPLE_HOSPITAL, "pyttsx3") as robot:
        card.close()
        _report("From start to ready", f"{robot.ready_s:.1f} s")
        _report("Idle, listening", f"{idle_share(robot, card):.1%} of a core")
    desk = shutil.copyfile(SHORT_ANSWERS, WORK / "desk.csv")
    with room() as card, live_robot(desk, "kokoro") as robot:
        _report("From saving an edit to its speech", f"{edit_to_speech_s(robot):.1f} s")
        card.close()
        _report("Its own voice fed back", replies_to_itself(robot, card, questions))
        SpeechCache(robot.config).path(Part(EDITED)).unlink()  # for the next run
    with room(), live_robot(SAMPLE_HOSPITAL, "pyttsx3") as robot:
        _report(f"Memory over {TURNS:,} turns", f"{memory_mb(robot, shortest)} MB")


def _report(name: str, measured: str) -> None:
    print(f"| {name} | {measured} |", flush=True)


if __name__ == "__main__":
    main()
