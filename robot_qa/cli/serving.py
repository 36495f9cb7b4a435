"""`run`, `service` and `demo`."""

import logging
import tempfile
import time
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from robot_qa.audio import Sound
from robot_qa.bus.messages import Response, Spoken, Transcript
from robot_qa.bus.peer import Bus
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge.loading import or_sample
from robot_qa.services import WORKERS
from robot_qa.services.running import apart, running, service_named, wait_until_ready
from robot_qa.services.station import TICK_S
from robot_qa.shipped import SAMPLE_QUESTION
from robot_qa.speech_models import recognizer_model, set_up, voice_model

DEMO_DEADLINE_S = 120
log = logging.getLogger(__name__)


def run(config: Config, options: Namespace) -> None:
    if options.console:
        raise RobotQAError("This version has no console. Leave out --console.")
    for path in options.knowledge or ():
        path.stat()  # a slip in typing, unlike a file that has gone bad
    config = _prepared(config)
    names = ["bus", *WORKERS, *(["metrics"] if config.metrics.port else [])]
    with running(config, [*map(service_named, names)]) as stop:
        if wait_until_ready(config, stop):
            log.info("Ready. Ask a question.")
        stop.wait()


def service(config: Config, options: Namespace) -> None:
    if config.allow_sample:
        config = replace(config, knowledge=or_sample(config.knowledge))
    with running(config, [service_named(options.name)]) as stop:
        stop.wait()


def demo(config: Config, options: Namespace) -> None:
    from robot_qa.audio.cards import RecordedCard
    from robot_qa.audio.files import read_speech, write_wav
    from robot_qa.services import audio

    card = RecordedCard()
    services = [service_named(name) for name in ("bus", *WORKERS) if name != "audio"]
    with tempfile.TemporaryDirectory() as folder:
        config = _prepared(replace(apart(config, Path(folder)), knowledge=()))
        with (
            running(config, [*services, partial(audio.serve, card=card)]) as stop,
            Bus(config.bus.folder, Transcript, Response, Spoken) as bus,
        ):
            if not wait_until_ready(config, stop):
                return
            bus.join()
            card.hear(read_speech(SAMPLE_QUESTION))
            deadline = time.monotonic() + DEMO_DEADLINE_S
            while not isinstance(message := bus.receive(TICK_S), Spoken):
                if isinstance(message, Transcript) and message.final:
                    print(f"heard: {message.text}", flush=True)
                elif isinstance(message, Response):
                    print(f"{message.act}: {''.join(message.parts)}", flush=True)
                if stop.is_set() or time.monotonic() > deadline:
                    raise RobotQAError("The demonstration stopped before the robot had replied.")
            samples = np.concatenate([sound.samples for sound in card.played])
            write_wav(options.wav, Sound(samples, card.played[0].rate))
            print(f"The spoken reply is in {options.wav}", flush=True)


def _prepared(config: Config) -> Config:
    set_up(config.models, recognizer_model(config), voice_model(config))
    log.info("Starting. The first start renders the fixed phrases, which takes a minute or two.")
    # Someone is watching, and has been told if it is the sample.
    return replace(config, knowledge=or_sample(config.knowledge), allow_sample=True)
