"""Puts one question to the running robot, and notes what it said and how soon."""

import time
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz

from robot_qa.audio import NOTHING, RATE, Samples, Sound
from robot_qa.audio.cards import Card
from robot_qa.bus.messages import Drill, Presence, Response, Spoken
from robot_qa.bus.peer import Bus
from robot_qa.errors import RobotQAError
from robot_qa.hil.recording import locate, record, reply_start, speech_span
from robot_qa.hil.scenarios import Turn
from robot_qa.text.syllables import sounds

TAKES = (Response, Spoken)
PATIENCE_S, LONGEST_REPLY_S, TAIL_S = 6.0, 120.0, 0.5
LIKENESS = 70  # per cent of syllables
DRILL_EVERY_S = 1.0


class Observed(NamedTuple):
    response: Response | None
    delay_s: float | None
    """From the question's last sound to the reply's first, both as the room heard them."""
    reply: Samples


class Rig:
    def __init__(self, card: Card, bus: Bus) -> None:
        self._card, self._bus, self._next_drill = card, bus, 0.0

    def next_patient(self) -> None:
        """Also cuts short an ordinary reply."""
        for present in (True, False, True):
            self._bus.publish(Presence(present=present))

    def leave(self) -> None:
        self._bus.publish(Presence(present=False))
        self._bus.receive(TAIL_S)

    def ask(self, question: Samples, hear_out: bool = True) -> Observed:
        began = time.monotonic() * 1000
        responses: list[Response] = []
        spoken: set[int] = set()

        def follow() -> list[Response]:
            if time.monotonic() >= self._next_drill:
                self._next_drill = time.monotonic() + DRILL_EVERY_S
                self._bus.publish(Drill())
            for message in self._bus.arrived():
                if isinstance(message, Response) and message.turn >= began:
                    responses.append(message)
                elif isinstance(message, Spoken):
                    spoken.add(message.turn)
            return [] if self._card.playback.busy else [each for each in responses if each.parts]

        heard = [record(self._card, TAIL_S)]
        if self._card.fault:
            raise RobotQAError(self._card.fault)
        self._card.play(Sound(question, RATE))
        heard.append(record(self._card, len(question) / RATE + PATIENCE_S, lambda: bool(follow())))
        if hear_out and follow():
            heard.append(record(self._card, LONGEST_REPLY_S, lambda: follow()[-1].turn in spoken))
        heard.append(record(self._card, TAIL_S))
        response = next(reversed(follow() or responses), None)
        return Observed(response, *timed_reply(question, np.concatenate(heard)))


def timed_reply(question: Samples, recording: Samples) -> tuple[float | None, Samples]:
    if (start := locate(question, recording[: len(question) + 2 * RATE])) is None:
        raise RobotQAError("The test microphone does not hear the questions. Check the volumes.")
    end = start + speech_span(question)[1]
    if (reply := reply_start(recording, end)) is None:
        return None, NOTHING
    return (reply - end) / RATE, recording[max(reply - RATE // 5, end) :]


def judge(turn: Turn, seen: Observed, said: str) -> str | None:
    """What is wrong, if anything. `said` is the transcript of the reply."""
    act, entry = (seen.response.act, seen.response.entry) if seen.response else ("ignore", None)
    if turn.act not in (None, act) or turn.entry not in (None, entry):
        return f"expected {turn.entry or turn.act}, and the robot chose {entry or act}"
    if turn.act == "ignore":
        return None
    if seen.delay_s is None or not seen.response or not seen.response.parts:
        return "no reply was heard"
    wanted = turn.words or "".join(seen.response.parts)
    likeness = fuzz.partial_ratio if len(sounds(said)) >= len(sounds(wanted)) else fuzz.ratio
    if likeness(sounds(wanted), sounds(said)) < LIKENESS:
        return f"expected to hear “{wanted}”, and heard “{said}”"
    if seen.delay_s > turn.within_s:
        return f"the reply took {seen.delay_s:.2f} s, over the limit of {turn.within_s} s"
    return None
