"""Vosk, which decodes while the patient speaks and suits boards too slow for Whisper.

Loading it hangs a process that has imported `text.spoken_form`, whose normaliser brings a second
copy of OpenFst. The robot needs that module only in the renderer's own process.
"""

import json
from collections.abc import Callable
from pathlib import Path

import vosk

from robot_qa.audio import RATE, Samples, to_pcm
from robot_qa.errors import RobotQAError
from robot_qa.recognize.biasing import Biasing


class Vosk:
    confidence = 1.0
    provider = "Vosk on the CPU"
    biasing: Biasing | None = None
    """Unused: its grammars turn unrelated speech into listed words."""

    def __init__(self, folder: Path | None) -> None:
        vosk.SetLogLevel(-1)
        found = find_model(folder)
        try:
            # By path only: given a name or a language, Vosk goes online.
            self._model = vosk.Model(model_path=str(found))
        except Exception as error:  # Vosk raises nothing narrower
            raise RobotQAError(f"{found}: Vosk cannot load this model. Unpack it again.") from error
        self.reset()

    def feed(self, samples: Samples) -> None:
        if self._decoder.AcceptWaveform(to_pcm(samples)):
            self._sentences.append(json.loads(self._decoder.Result())["text"])

    def work_ahead(self, interrupted: Callable[[], bool]) -> None:
        """Feeding has done it."""

    def text(self) -> str:
        return " ".join([*self._sentences, json.loads(self._decoder.PartialResult())["partial"]])

    def finish(self) -> str:
        return " ".join([*self._sentences, json.loads(self._decoder.FinalResult())["text"]])

    def reset(self) -> None:
        # A decoder that is kept for ever grows for ever.
        self._decoder = vosk.KaldiRecognizer(self._model, RATE)
        self._sentences: list[str] = []


def find_model(folder: Path | None) -> Path:
    """The folder itself, or the one inside it that unpacking a model's archive makes."""
    if folder is None:
        raise RobotQAError("The vosk engine needs a model. Set vosk_model under [recognize].")
    folder = folder.absolute()
    for place in [folder, *sorted(folder.glob("*/"))]:
        if (place / "am" / "final.mdl").is_file() or (place / "final.mdl").is_file():
            return place
    raise RobotQAError(
        f"{folder / 'am' / 'final.mdl'}: not found. Set vosk_model to an unpacked Vosk model."
    )
