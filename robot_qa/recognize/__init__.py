"""Speech to text, behind one interface."""

import re
from typing import Protocol

from robot_qa.audio import Samples
from robot_qa.audio.voice import VoiceDetector
from robot_qa.config import Config
from robot_qa.speech_models import model_folder, recognizer_model
from robot_qa.text.language import language_data
from robot_qa.text.normalize import simplified


class Engine(Protocol):
    def feed(self, samples: Samples) -> None:
        """Take the next piece of the utterance."""

    def finish(self) -> str:
        """The engine's own text for all that was fed. The next piece starts a new utterance."""


class Recognizer:
    def __init__(self, config: Config, threads: int = 0) -> None:
        self._engine: Engine
        if model := recognizer_model(config):
            from robot_qa.recognize.whisper import Whisper

            self._engine = Whisper(model_folder(model, config.models), threads)
        else:
            from robot_qa.recognize.vosk import Vosk

            self._engine = Vosk(config.recognize.vosk_model)
        self._detector = VoiceDetector()

    def feed(self, samples: Samples) -> None:
        """Take a piece of an utterance that voice detection has already found."""
        self._engine.feed(samples)

    def finish(self) -> str:
        return clean_transcript(self._engine.finish())

    def transcribe(self, clip: Samples) -> str:
        """The words in a whole clip; none for silence or noise."""
        speech = self._detector.trim(clip)
        if not len(speech):
            return ""
        self.feed(speech)
        return self.finish()


def clean_transcript(text: str) -> str:
    text = simplified(text.replace("[unk]", " "))
    for credit in language_data("recognition")["subtitles"]:
        text = re.sub(credit, "", text, flags=re.IGNORECASE)
    return text.strip() if re.search(r"\w", text) else ""
