"""The Kokoro voice on onnxruntime."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from robot_qa.audio import Samples, Sound
from robot_qa.config import Provider
from robot_qa.sessions import open_session
from robot_qa.speak.phonemes import phonemes

KOKORO_RATE = 24_000
LONGEST_PIECE = 200  # phonemes; the model takes 510, but hurries and swells long before that
MARGIN = KOKORO_RATE // 16  # samples of quiet kept around a piece
PAUSE = np.zeros(KOKORO_RATE // 5, np.float32)


class Kokoro:
    def __init__(
        self,
        folder: Path,
        voice: np.ndarray,
        speed: float,
        provider: Provider = "cpu",
        threads: int = 0,
    ) -> None:
        """`voice` holds one style vector for each length of input."""
        self._session = open_session(next((folder / "onnx").glob("*.onnx")), provider, threads)
        self.provider: str = self._session.get_providers()[0]
        self._ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
        self.voice = voice
        self.speed = speed

    def render(self, spoken: str) -> Sound:
        parts = [np.zeros(0, np.float32)]
        for piece in pieces(phonemes(spoken)):
            parts += [self._render_piece(piece), PAUSE]
        return Sound(np.concatenate(parts)[: -len(PAUSE)], KOKORO_RATE)

    def _render_piece(self, piece: str) -> Samples:
        ids = [self._ids[symbol] for symbol in piece if symbol in self._ids]
        inputs = {
            "input_ids": np.array([[0, *ids, 0]]),
            "style": self.voice[len(ids) - 1][None].astype(np.float32),
            "speed": np.array([self.speed], np.float32),
        }
        samples: Samples = self._session.run(None, inputs)[0].ravel()
        loud = np.flatnonzero(np.abs(samples) >= 0.02 * np.abs(samples).max())
        return samples[max(loud[0] - MARGIN, 0) : loud[-1] + MARGIN]


def pieces(said: str) -> Iterator[str]:
    """Split phonemes at the last sentence, clause or word end that fits. Nothing is dropped."""
    said = said.strip()
    while len(said) > LONGEST_PIECE:
        head = said[:LONGEST_PIECE]
        ends = (re.match(f".*{mark}", head) for mark in ("[.?]", ",", " ", "."))
        cut = next(end for end in ends if end).end()
        yield said[:cut].strip()
        said = said[cut:].strip()
    if said:
        yield said
