"""Responses in, sound out."""

import time
from collections import deque
from contextlib import suppress
from threading import Event

from robot_qa.bus.messages import Say
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.services.station import TICK_S, Station
from robot_qa.speak.renderer import Priority, Renderer
from robot_qa.speak.speaker import Speaker
from robot_qa.speech_models import model_folder, voice_model

RENDERING_TICK_S = 0.02
RETRY_S = 10.0


def serve(config: Config, stop: Event) -> None:
    if model := voice_model(config):
        model_folder(model, config.models)  # No retry will mend a missing model.
    with Renderer(config) as renderer, Station("speak", config, stop, Say) as bus:
        phrases = config.fixed_phrases()
        if not _render_first(renderer, list(phrases.values()), bus, stop):
            return
        speaker = Speaker(renderer, phrases)
        texts: list[str] = []
        with suppress(RobotQAError):  # the answer service reports it
            texts = load_knowledge(config.knowledge).speakable()
        ahead = deque(renderer.request(text, Priority.BACKGROUND) for text in texts)
        for message in bus.messages():
            if isinstance(message, Say):
                speaker.begin(message)
            bus.publish_all(speaker.ready(time.monotonic()))
            bus.wait_s = RENDERING_TICK_S if speaker.busy else TICK_S
            while ahead and ahead[0].done():
                if error := ahead.popleft().exception():
                    bus.report(error)


def _render_first(renderer: Renderer, texts: list[str], bus: Station, stop: Event) -> bool:
    """Keeps trying, since ending `run` would end its alerts too. False if stopped first."""
    for text in texts:
        while renderer.cache.get(text) is None:
            rendering = renderer.request(text, Priority.NOW)
            while not rendering.done():
                bus.receive(RENDERING_TICK_S)  # Nothing can be said yet.
                if stop.is_set():
                    return False
            if error := rendering.exception():
                bus.report(error)
                stop.wait(RETRY_S)
    return True
