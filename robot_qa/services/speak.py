"""Responses in, sound out."""

import time
from threading import Event

from robot_qa.bus.messages import Say
from robot_qa.config import Config
from robot_qa.services.station import TICK_S, Station
from robot_qa.speak.ahead import RenderingAhead
from robot_qa.speak.renderer import Renderer
from robot_qa.speak.speaker import Speaker
from robot_qa.speech_models import verified_folder, voice_model
from robot_qa.store.watching import Follower

TAKES = (Say,)
RENDERING_TICK_S = 0.005


def serve(config: Config, stop: Event) -> None:
    with Station("speak", config, stop, *TAKES) as bus, Renderer(config) as renderer:
        if model := voice_model(config):
            verified_folder(model, config.models)  # No retry will mend a missing model.
        ahead = RenderingAhead(renderer, config)
        follower = Follower(config, ahead.begin)
        bus.in_background(follower.look)
        bus.warm, speaker = False, None
        for message in bus.messages():
            # It keeps trying, since ending `run` would end its alerts too.
            bus.fault, bus.knowledge = ahead.check(time.monotonic()), follower.current[0]
            if speaker is None and ahead.has_fixed_phrases():
                bus.warm, speaker = True, Speaker(renderer, config)
            if speaker:
                if isinstance(message, Say):
                    speaker.begin(message)
                bus.publish_all(speaker.ready(time.monotonic()))
                bus.wait_s = RENDERING_TICK_S if speaker.busy else TICK_S
