"""The process that renders speech into the cache.

It reads the configuration and then one part a line, as JSON, and answers each part with a line:
the cause of its failure or null, and the provider in use. It ends with its input.
"""

import json
import os
import sys
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np

from robot_qa.audio import Sound
from robot_qa.audio.files import read_sound, resampled
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Part, Recording
from robot_qa.priority import yield_to_replies
from robot_qa.shipped import VOICE, sha256
from robot_qa.speak.cache import SpeechCache
from robot_qa.speech_models import verified_folder, voice_model
from robot_qa.text.spoken_form import spoken_form

PEAK = 0.9
SPEECH_RATE = 24_000
LEAD_S = 0.02  # of quiet before the first sound; the patient is waiting through it


class Voice(Protocol):
    provider: str

    def render(self, spoken: str) -> Sound: ...


def open_voice(config: Config) -> Voice:
    if model := voice_model(config):
        from robot_qa.speak.kokoro import Kokoro

        folder = verified_folder(model, config.models)
        return Kokoro(folder, np.load(VOICE), config.speak.speed, config.models.provider)
    from robot_qa.speak.system_voice import SystemVoice

    return SystemVoice(config.speak.system_voice, config.speak.speed)


def finished(sound: Sound) -> Sound:
    """At one rate and level, so that any parts can follow each other."""
    samples = resampled(sound, SPEECH_RATE)
    peak = np.abs(samples).max(initial=0)
    if not peak > 0.01:
        raise RobotQAError("The voice made no sound for this text. Write it out in words.")
    first = int((np.abs(samples) >= 0.02 * peak).argmax())
    return Sound(samples[max(first - int(LEAD_S * SPEECH_RATE), 0) :] * (PEAK / peak), SPEECH_RATE)


def recorded(recording: Recording) -> Sound:
    if sha256(Path(recording.path)) != recording.sha256:
        raise RobotQAError(f"{recording.path}: it has changed since the knowledge was read.")
    return read_sound(Path(recording.path))


def main() -> None:
    yield_to_replies()
    # Libraries print, so the answers get the pipe to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    lines = sys.stdin.buffer
    config = Config.from_json(next(lines))
    cache, voice = SpeechCache(config), None
    for part in map(msgspec.json.Decoder(Part).decode, lines):
        cause = None
        try:
            if part.recording:
                sound = recorded(part.recording)
            else:
                voice = voice or open_voice(config)
                sound = voice.render(spoken_form(part.reading or part.text))
            cache.put(part, finished(sound))
        except Exception as error:  # whatever it is, the robot reports it and goes on
            cause = str(error) or repr(error)
        print(json.dumps([cause, voice and voice.provider]), file=answers, flush=True)


if __name__ == "__main__":
    main()
