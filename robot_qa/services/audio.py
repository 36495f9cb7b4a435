"""Owns the sound card: utterances out, speech in."""

import time
from contextlib import closing
from threading import Event

from robot_qa.audio.cards import NOTHING, Card, SoundCard
from robot_qa.audio.turns import TurnTaking
from robot_qa.bus.messages import Play
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.services.station import Station

RETRY_S = 1.0


def serve(config: Config, stop: Event, card: Card | None = None) -> None:
    card = card or SoundCard(config.audio)
    turns = TurnTaking(card, config.audio.end_silence_s)
    with closing(card), Station("audio", config, stop, Play) as bus:
        bus.wait_s, bus.working, reported = 0, False, False  # The microphone paces this loop.
        for message in bus.messages():
            if isinstance(message, Play):
                turns.offer(message)
            try:
                samples = card.read()
                if len(samples):
                    bus.working, reported = True, False
            except RobotQAError as error:
                if not reported:
                    bus.report(error)
                    bus.publish_all(turns.end_utterance(time.monotonic()))
                samples, bus.working, reported = NOTHING, False, True
                stop.wait(RETRY_S)
            bus.publish_all(turns.step(samples, time.monotonic()))
