"""The process that renders speech into the cache.

It reads the configuration and then one text a line, as JSON, and answers each text with a line:
null, or the cause of the failure. It ends with its input.
"""

import json
import os
import sys
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np

from robot_qa.audio import Sound
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.shipped import VOICE
from robot_qa.speak.cache import SpeechCache
from robot_qa.speech_models import model_folder, voice_model
from robot_qa.text.spoken_form import spoken_form

NICENESS = 10
PEAK = 0.9


class Voice(Protocol):
    def render(self, spoken: str) -> Sound: ...


def open_voice(config: Config) -> Voice:
    if model := voice_model(config):
        from robot_qa.speak.kokoro import Kokoro

        return Kokoro(model_folder(model, config.models), np.load(VOICE), config.speak.speed)
    from robot_qa.speak.system_voice import SystemVoice

    return SystemVoice(config.speak.system_voice, config.speak.speed)


def render(voice: Voice, text: str) -> Sound:
    samples, rate = voice.render(spoken_form(text))
    peak = np.abs(samples).max(initial=0)
    if not peak > 0.01:
        raise RobotQAError("The voice made no sound for this text. Write it out in words.")
    return Sound(samples * (PEAK / peak), rate)


def main() -> None:
    os.nice(NICENESS)
    # Libraries print, so the answers get the pipe to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    lines = sys.stdin.buffer
    config = msgspec.json.decode(next(lines), type=Config, dec_hook=lambda _, path: Path(path))
    cache, voice = SpeechCache(config), None
    for text in map(json.loads, lines):
        cause = None
        try:
            voice = voice or open_voice(config)
            cache.put(text, render(voice, text))
        except Exception as error:  # whatever it is, the robot reports it and goes on
            cause = str(error) or repr(error)
        print(json.dumps(cause), file=answers, flush=True)


if __name__ == "__main__":
    main()
