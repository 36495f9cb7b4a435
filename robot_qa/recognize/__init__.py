"""Speech to text, behind one interface."""

import re
from collections.abc import Callable, Iterable
from typing import Protocol

from robot_qa.audio import Samples
from robot_qa.audio.voice import VoiceDetector
from robot_qa.config import Config
from robot_qa.recognize.biasing import Biasing
from robot_qa.speech_models import model_folder, recognizer_model
from robot_qa.text.language import language_data
from robot_qa.text.normalize import simplified


class Engine(Protocol):
    provider: str
    biasing: Biasing | None
    confidence: float
    """In the latest text, from 0 to 1."""

    def feed(self, samples: Samples) -> None:
        """Take the next piece of the utterance."""

    def work_ahead(self, interrupted: Callable[[], bool]) -> None:
        """Use spare time to make the next `text` quick."""

    def text(self) -> str:
        """The engine's own text for what has been fed. More may follow."""

    def finish(self) -> str:
        """The same, when no more will follow."""

    def reset(self) -> None: ...


class Recognizer:
    def __init__(self, config: Config, threads: int = 0) -> None:
        self.engine: Engine
        if model := recognizer_model(config):
            from robot_qa.recognize.whisper import Whisper

            folder = model_folder(model, config.models)
            self.engine = Whisper(folder, config.models.provider, threads)
        else:
            from robot_qa.recognize.vosk import Vosk

            self.engine = Vosk(config.recognize.vosk_model)
        self._detector = VoiceDetector()

    def expect(self, texts: Iterable[str]) -> None:
        """Prefer the hospital's words where the sound leaves doubt."""
        self.engine.biasing = Biasing(texts)

    def text(self) -> str:
        return clean_transcript(self.engine.text())

    def finish(self) -> str:
        text = self.engine.finish()
        self.engine.reset()
        return clean_transcript(text)

    def transcribe(self, clip: Samples) -> str:
        """The words in a whole clip; none for silence or noise."""
        speech = self._detector.trim(clip)
        if not len(speech):
            return ""
        self.engine.feed(speech)
        return self.finish()


def clean_transcript(text: str) -> str:
    text = simplified(text.replace("[unk]", " "))
    for credit in language_data("recognition")["subtitles"]:
        text = re.sub(credit, "", text, flags=re.IGNORECASE)
    return text.strip() if re.search(r"\w", text) else ""
