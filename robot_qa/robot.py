"""The Python API. The command line and the benchmarks use it too."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from robot_qa import limits
from robot_qa.audio import RATE, Sound
from robot_qa.audio.manner import Manner
from robot_qa.config import Config, load_config
from robot_qa.dialog.reply import Reply
from robot_qa.knowledge import Knowledge, Part
from robot_qa.knowledge.loading import load_knowledge, or_sample
from robot_qa.shipped import MODELS

if TYPE_CHECKING:
    from robot_qa.dialog.conversation import Conversation
    from robot_qa.recognize import Recognizer
    from robot_qa.selection.encoder import Encoder
    from robot_qa.selection.keywords import KeywordModel

AnyPath = str | PathLike[str]


class Robot:
    """Answers typed or recorded questions, without the bus. Each part loads when first needed."""

    def __init__(
        self, knowledge: AnyPath | Iterable[AnyPath] = (), config: Config | None = None
    ) -> None:
        """`knowledge` names files or folders, in place of the configuration's."""
        self.config = config or load_config()
        paths = [knowledge] if isinstance(knowledge, str | PathLike) else knowledge
        self._paths = [Path(path) for path in paths] or self.config.knowledge

    @cached_property
    def knowledge(self) -> Knowledge:
        return load_knowledge(or_sample(self._paths))

    @cached_property
    def conversation(self) -> "Conversation":
        from robot_qa.dialog.conversation import Conversation

        return Conversation(self.knowledge, self.config)

    @cached_property
    def recognizer(self) -> "Recognizer":
        from robot_qa.recognize import Recognizer
        from robot_qa.speech_models import recognizer_model, set_up

        set_up(self.config.models, recognizer_model(self.config))
        recognizer = Recognizer(self.config)
        recognizer.expect(self.knowledge.texts())
        return recognizer

    def ask(self, text: str, explained: bool = False) -> Reply:
        """The reply to the next turn of the conversation."""
        return self.conversation.respond(text, explained)

    def hear(self, audio: AnyPath) -> str:
        """The words in a sound file."""
        from robot_qa.audio.files import read_speech

        clip = read_speech(Path(audio))
        return self.recognizer.transcribe(clip)

    def forget(self) -> None:
        """Start a new conversation."""
        self.conversation.forget()

    def speech(self, *texts: str | Part, manner: Manner | None = None) -> Sound:
        """The texts in the robot's voice. Give it a reply's `parts` and `manner`."""
        from robot_qa.speak.renderer import Renderer
        from robot_qa.speech_models import set_up, voice_model

        parts = [Part(text) if isinstance(text, str) else text for text in texts]
        for part in parts:
            limits.refuse_long(part.text)
        if not texts:
            return Sound(np.zeros(0, np.float32), RATE)
        set_up(self.config.models, voice_model(self.config))
        with Renderer(self.config) as renderer:
            sounds = [renderer.sound(part) for part in parts]
        samples = np.concatenate([sound.samples for sound in sounds])
        return (manner or Manner()).applied(
            Sound(samples, sounds[0].rate), self.config.speak.volume
        )

    def keywords(self, text: str, count: int = 5) -> list[str]:
        limits.refuse_long(text, limits.DOCUMENT_CHARACTERS)
        model, encoder = self._keyword_models
        return model.of_text(text, encoder, count)

    @cached_property
    def _keyword_models(self) -> tuple["KeywordModel", "Encoder"]:
        from robot_qa.selection.encoder import Encoder
        from robot_qa.selection.keywords import KeywordModel

        provider = self.config.models.provider
        return KeywordModel(MODELS, provider), Encoder(MODELS, provider)
