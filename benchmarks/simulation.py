"""The robot's own objects wired without the bus, on a virtual clock. Thinking takes no time."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from robot_qa import Robot
from robot_qa.audio import RATE, Samples, Sound, to_pcm
from robot_qa.audio.cards import Capture, RecordedCard
from robot_qa.audio.playback import BLOCK_S, QUIET
from robot_qa.audio.turns import TurnTaking
from robot_qa.bus.messages import Message, Play, Say, Utterance
from robot_qa.dialog.live import LiveConversation
from robot_qa.recognize.live import LiveRecognizer

ECHO_BLOCKS = round(0.06 / BLOCK_S)


def mute(_: Say) -> Sound:
    return Sound(QUIET, RATE)


class Simulation:
    def __init__(self, robot: Robot, voice: Callable[[Say], Sound] = mute, echo: float = 0) -> None:
        """`echo` is the gain from loudspeaker to microphone."""
        robot.forget()
        self.card, self.now = RecordedCard(paced=False), time.monotonic()
        self.log: list[Message] = []
        self._turns = TurnTaking(self.card, robot.config)
        self._recognizer = LiveRecognizer(robot.recognizer)
        self._talk = LiveConversation(robot.conversation, robot.config)
        self._voice, self._echo = voice, echo
        self._in_the_air = deque([QUIET] * ECHO_BLOCKS)

    def hear(self, *sounds: Samples, then_s: float = 0, work_ahead: bool = False) -> None:
        samples = np.concatenate([*sounds, np.zeros(int(then_s * RATE), np.float32)])
        self.card.hear(samples)
        for _ in range(-(-len(samples) // len(QUIET))):
            self.now += BLOCK_S
            heard, played = self.card.read()
            self._in_the_air.append(played)
            heard = heard + self._echo * self._in_the_air.popleft()
            for message in self._turns.step(Capture(heard, played), self.now):
                self.send(message)
            if work_ahead:
                self._recognizer.work_ahead(lambda: False)

    def send(self, message: Message) -> None:
        self.log.append(message := replace(message, time=self.now))
        results = [*self._turns.take(message, self.now), *self._talk.take(message, self.now)]
        if isinstance(message, Utterance):
            results += self._recognizer.take([message])
        elif isinstance(message, Say) and message.parts:
            results.append(self._play(message, self._voice(message)))
        for result in results:
            self.send(result)

    def _play(self, say: Say, sound: Sound) -> Play:
        copied = {name: getattr(say, name) for name in ("turn", "urgent", "wait_s", "revision")}
        pcm, reply = to_pcm(sound.samples), str(say.parts)
        return Play(pcm=pcm, rate=sound.rate, reply=reply, last=True, ended=say.ended, **copied)
