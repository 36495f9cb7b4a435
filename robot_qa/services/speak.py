"""Responses in, sound out."""

import time
from threading import Event

from robot_qa.bus.messages import Say
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.services.station import TICK_S, Station
from robot_qa.speak.ahead import RenderingAhead
from robot_qa.speak.renderer import Renderer
from robot_qa.speak.speaker import Speaker
from robot_qa.speech_models import model_folder, verified_folder, voice_model
from robot_qa.store.watching import Follower

TAKES = (Say,)
RENDERING_TICK_S = 0.005


def serve(config: Config, stop: Event) -> None:
    with Station("speak", config, stop, *TAKES) as bus, Renderer(config) as renderer:
        damage, speaker = _damage(config), Speaker(renderer, config)
        ahead = RenderingAhead(renderer, config)
        follower = Follower(config, ahead.begin)
        bus.in_background(follower.look)
        bus.warm = False
        for message in bus.messages():
            if isinstance(message, Say):
                speaker.begin(message)
            bus.publish_all(speaker.ready(time.monotonic()))
            bus.wait_s = RENDERING_TICK_S if speaker.busy else TICK_S
            bus.fault = ahead.check(time.monotonic()) or damage
            bus.provider, bus.knowledge = renderer.provider, follower.current[0]
            bus.warm = speaker.keep_fixed_phrases() or bus.warm or bool(bus.fault)


def _damage(config: Config) -> str | None:
    """A damaged voice does not stop the service, since what is rendered can still be spoken."""
    if model := voice_model(config):
        model_folder(model, config.models)
        try:
            verified_folder(model, config.models)
        except RobotQAError as error:
            return str(error)
    return None
