"""One pass over a text, which every later stage shares."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_qa.config import Provider
from robot_qa.selection.grams import grams, look_up
from robot_qa.selection.vocabulary import Vocabulary
from robot_qa.sessions import open_session
from robot_qa.shipped import verified_manifest

LONGEST_TEXT = 120  # characters; half a minute of speech
SAFETY_CLASSES = ("routine", "clinical", "emergency", "self_harm")
ACTS = (
    "request", "inform", "reject", "confirm", "repeat", "greeting", "farewell", "off_topic",
    "overheard",
)  # fmt: skip


class Encoding(NamedTuple):
    text: str
    tokens: np.ndarray
    vector: np.ndarray
    states: np.ndarray
    """A row for each token, the two marks too."""
    brief_states: np.ndarray
    """Their principal components."""
    attention: np.ndarray
    safety: np.ndarray
    act: np.ndarray
    """Logits."""
    spans: np.ndarray
    """For each token, the chance that it is in no span, in the subject, and in the aspect."""


class Encoder:
    def __init__(self, models: Path, provider: Provider = "cpu") -> None:
        self.checksum = verified_manifest(models)["encoder.onnx"]
        self._session = open_session(models / "encoder.onnx", provider)
        self.provider: str = self._session.get_providers()[0]
        self.vocabulary = Vocabulary.load(models / "vocabulary.json")

    def encode(self, text: str) -> Encoding:
        """For a matching form. One text a run: int8 scales would tie a batch's results together."""
        text = text[:LONGEST_TEXT]
        tokens = self.vocabulary.tokens(text)
        inputs = {"tokens": tokens[None], "lengths": np.array([len(tokens)])}
        outputs = self._session.run(Encoding._fields[2:], inputs)
        return Encoding(text, tokens, *(output[0] for output in outputs))


class WordingModel:
    """A vector for each run of characters or syllables in the corpus, summed over a text.

    It has seen the corpus many times where the encoder has seen it once, so it remembers folk
    names that the encoder does not, and it errs in other places.
    """

    def __init__(self, models: Path) -> None:
        with np.load(models / "wording.npz") as arrays:
            self._keys, self._vectors = arrays["keys"], arrays["vectors"]
            self._safety, self._safety_bias = arrays["safety"], arrays["safety_bias"]

    def vector(self, tokens: np.ndarray) -> np.ndarray:
        total = self._vectors[self._rows(tokens)].sum(axis=0, dtype=np.float32)
        vector: np.ndarray = total / max(np.linalg.norm(total), 1)
        return vector

    def safety(self, tokens: np.ndarray) -> np.ndarray:
        rows = self._rows(tokens)
        total = self._safety[rows].sum(axis=0)
        logits: np.ndarray = total / max(len(rows), 1) ** 0.25 + self._safety_bias
        return logits

    def _rows(self, tokens: np.ndarray) -> np.ndarray:
        places, found = look_up(self._keys, grams(tokens))
        rows: np.ndarray = places[found]
        return rows


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: np.ndarray = powers / powers.sum(axis=-1, keepdims=True)
    return probabilities
