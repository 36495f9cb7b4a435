"""Rendered speech, filed by its content."""

import hashlib
import io
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
import soundfile
from msgspec.structs import replace

from robot_qa.audio import Sound
from robot_qa.config import Config
from robot_qa.durable import write_whole
from robot_qa.knowledge import Part
from robot_qa.shipped import VOICE

UNUSED_S = 7 * 24 * 3600  # Until then an undo, or another hospital on this computer, may want it.
READING = 2  # Raised when the same text would be read differently.


class SpeechCache:
    def __init__(self, config: Config) -> None:
        self._folder = config.cache / "speech"
        self._voice = hashlib.sha256(
            msgspec.json.encode([READING, replace(config.speak, volume=1)])
        )
        self._voice.update(VOICE.read_bytes())

    def path(self, part: Part) -> Path:
        digest = self._voice.copy()
        recorded = part.recording and part.recording.sha256
        digest.update(msgspec.json.encode([recorded or part.reading or part.text, bool(recorded)]))
        return self._folder / f"{digest.hexdigest()[:32]}.flac"

    def has(self, part: Part) -> bool:
        return os.access(self.path(part), os.F_OK)  # which no failing disk makes raise

    def get(self, part: Part) -> Sound | None:
        """None if it is missing. A damaged file is removed, so that it is rendered again."""
        try:
            return Sound(*soundfile.read(self.path(part), dtype="float32"))
        except soundfile.LibsndfileError:
            with suppress(OSError):
                self.path(part).unlink()
            return None

    def put(self, part: Part, sound: Sound) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        flac = io.BytesIO()
        soundfile.write(flac, sound.samples, sound.rate, format="FLAC")
        write_whole(self.path(part), flac.getvalue())

    def prune(self, in_use: Iterable[Part]) -> None:
        """Remove what has long been out of use, and the drafts of interrupted builds."""
        kept = set(map(self.path, in_use))
        for file in self._folder.glob("*"):
            with suppress(OSError):
                if file in kept:
                    os.utime(file)
                elif time.time() - file.stat().st_mtime > UNUSED_S:
                    shutil.rmtree(file) if file.is_dir() else file.unlink()
