"""Rendered speech, filed by its content."""

import hashlib
import os
import tempfile
from pathlib import Path

import msgspec
import soundfile

from robot_qa.audio import Sound
from robot_qa.config import Config
from robot_qa.shipped import VOICE

READING = 1  # Raised when the same text would be read differently.


class SpeechCache:
    def __init__(self, config: Config) -> None:
        self._folder = config.cache / "speech"
        self._voice = hashlib.sha256(msgspec.json.encode([READING, config.speak]))
        self._voice.update(VOICE.read_bytes())

    def path(self, text: str) -> Path:
        digest = self._voice.copy()
        digest.update(text.encode())
        return self._folder / f"{digest.hexdigest()[:32]}.flac"

    def get(self, text: str) -> Sound | None:
        """None if it is missing. A damaged file is removed, so that it is rendered again."""
        try:
            return Sound(*soundfile.read(self.path(text), dtype="float32"))
        except soundfile.LibsndfileError:
            self.path(text).unlink(missing_ok=True)
            return None

    def put(self, text: str, sound: Sound) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            draft = Path(scratch, "draft.flac")
            with draft.open("wb") as file:
                soundfile.write(file, sound.samples, sound.rate)
                file.flush()
                os.fsync(file.fileno())  # The robot's power is pulled every night.
            draft.replace(self.path(text))
