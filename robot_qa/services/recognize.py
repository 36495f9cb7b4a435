"""Utterances in, transcripts out."""

from threading import Event

import numpy as np

from robot_qa.audio import RATE
from robot_qa.bus.messages import Message, Utterance
from robot_qa.config import Config
from robot_qa.recognize import Recognizer
from robot_qa.recognize.live import LiveRecognizer
from robot_qa.services.station import TICK_S, Station
from robot_qa.speech_models import recognizer_model, verified_folder
from robot_qa.store.watching import Follower

TAKES = (Utterance,)


def serve(config: Config, stop: Event) -> None:
    with Station("recognize", config, stop, *TAKES) as bus:
        if model := recognizer_model(config):
            verified_folder(model, config.models)
        recognizer = Recognizer(config)
        recognizer.engine.feed(np.zeros(RATE, np.float32))  # The first run is the slowest.
        recognizer.engine.work_ahead(lambda: False)
        recognizer.engine.reset()
        follower = Follower(config, lambda knowledge: recognizer.expect(knowledge.texts()))
        bus.in_background(follower.look)
        bus.provider, live = recognizer.engine.provider, LiveRecognizer(recognizer)
        arrived: list[Message | None] = []

        def pause_has_come() -> bool:
            arrived.extend(bus.arrived())
            return any(isinstance(each, Utterance) and each.state != "speech" for each in arrived)

        for message in bus.messages():
            arrived.extend([message, *bus.arrived()])
            pieces = [each for each in arrived if isinstance(each, Utterance)]
            arrived.clear()
            bus.publish_all(live.take(pieces))
            live.work_ahead(pause_has_come)
            bus.wait_s, bus.knowledge = 0 if arrived else TICK_S, follower.current[0]
