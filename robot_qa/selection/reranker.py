"""The second stage: paper 2's question-guided attention over a few candidates."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_qa.config import Provider
from robot_qa.sessions import open_session

INPUTS = ("asked", "questions", "answers")
LONGEST_ANSWER = 64  # tokens; what an answer is about comes early


class Passage(NamedTuple):
    tokens: np.ndarray
    states: np.ndarray


def stacked(passages: Sequence[Passage]) -> np.ndarray:
    """For each token its character, its syllable, a 1, and its state; zeros as padding."""
    length = min(max(len(each.tokens) for each in passages), LONGEST_ANSWER)
    rows = np.zeros((len(passages), length, 3 + passages[0].states.shape[1]), np.float32)
    for row, (tokens, states) in zip(rows, passages, strict=True):
        filled = row[: len(tokens)]
        filled[:, :2], filled[:, 2], filled[:, 3:] = tokens[:length], 1, states[:length]
    return rows


class Reranker:
    def __init__(self, models: Path, provider: Provider = "cpu") -> None:
        self._session = open_session(models / "reranker.onnx", provider, threads=1)

    def scores(
        self, asked: Passage, questions: Sequence[Passage], answers: Sequence[Passage]
    ) -> np.ndarray:
        """For each candidate, the log odds that it answers the question."""
        inputs = zip(INPUTS, map(stacked, ([asked], questions, answers)), strict=True)
        scores: np.ndarray = self._session.run(None, dict(inputs))[0]
        return scores
