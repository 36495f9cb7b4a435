"""Puts clean speech into measured rooms, among babble."""

from pathlib import Path

import numpy as np

from robot_qa.audio import RATE, Samples
from robot_qa.audio.files import read_speech
from robot_qa.audio.voice import level_db

BABBLE_BELOW_DB = 10


def at_level(samples: np.ndarray, dbfs: float) -> Samples:
    return np.asarray(samples * 10 ** ((dbfs - level_db(samples)) / 20), np.float32)


class Acoustics:
    def __init__(self, data: Path) -> None:
        self.babble = read_speech(data / "speech" / "noise" / "restaurant_babble.flac")
        files = sorted((data / "speech" / "rir").glob("*.flac"))
        self.rooms = {file.stem: read_speech(file) for file in files}

    def in_room(self, clip: Samples, number: int) -> Samples:
        """As loud as it was. Numbers go round the rooms."""
        response = [*self.rooms.values()][number % len(self.rooms)]
        response = response[max(int(np.abs(response).argmax()) - RATE // 1000, 0) :]
        size = 1 << (len(clip) + len(response)).bit_length()
        echoing = np.fft.irfft(np.fft.rfft(clip, size) * np.fft.rfft(response, size))
        return at_level(echoing[: len(clip) + RATE // 4], float(level_db(clip)))

    def in_lobby(self, clip: Samples, number: int, lead_s: int = 0) -> Samples:
        """With `lead_s` of babble alone on either side."""
        speech = np.pad(self.in_room(clip, number), lead_s * RATE)
        babble = np.resize(np.roll(self.babble, number * 7919), len(speech))
        return speech + at_level(babble, float(level_db(clip)) - BABBLE_BELOW_DB)
