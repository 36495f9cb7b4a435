"""Owns the sound card: utterances out, speech in."""

import time
from contextlib import closing
from threading import Event

from robot_qa.audio.cards import NO_CAPTURE, Card, SoundCard
from robot_qa.audio.turns import TurnTaking
from robot_qa.bus.messages import Button, Play, Presence, Say
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.services.station import Station

TAKES = (Play, Say, Button, Presence)
RETRY_S = 1.0


def serve(config: Config, stop: Event, card: Card | None = None) -> None:
    with (
        Station("audio", config, stop, *TAKES) as bus,
        closing(card or SoundCard(config.audio)) as card,
    ):
        turns = TurnTaking(card, config)
        bus.wait_s, bus.warm = 0, False  # The microphone paces this loop.
        for first in bus.messages():
            for message in [first, *bus.arrived()] if first else ():
                bus.publish_all(turns.take(message, time.monotonic()))
            bus.publish_all(turns.step(NO_CAPTURE, time.monotonic()) if first else ())
            try:
                capture = card.read()
                if len(capture.heard):
                    bus.warm, bus.fault = True, card.fault
            except RobotQAError as error:  # A device may be plugged in at any time.
                capture, bus.warm, bus.fault = NO_CAPTURE, True, str(error)
                bus.publish_all(turns.end_utterance(time.monotonic()))
                stop.wait(RETRY_S)
            bus.publish_all(turns.step(capture, time.monotonic()))
