"""Weighs every stage's scores into a probability for each candidate, and one for none of them."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from robot_qa.selection.encoder import softmax


class Judge(NamedTuple):
    """A linear blend, and a hidden layer for what must hold together, as subject and aspect."""

    blend: np.ndarray
    hidden: np.ndarray
    output: np.ndarray

    @classmethod
    def load(cls, models: Path) -> Self:
        with np.load(models / "judge.npz") as arrays:
            return cls(**arrays)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """For a row a candidate. Columns that it lacks, those of a talk, count as zeros."""
        used = features.shape[1]
        hidden = np.tanh(np.einsum("cf,fh->ch", features, self.hidden[:used]))
        return softmax(np.append(features @ self.blend[:used] + hidden @ self.output, 0))[:-1]
