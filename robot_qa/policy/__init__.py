"""Paper 4's dialog policy: from a state of a few numbers, whether to inform, check or request."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

MOST_CHOICES, MOST_FAILURES, MOST_TURNS = 3, 2, 10
REWARDS = {"farewell": 10.0, "request": 0.0, "inform": -5.0, "reject": -10.0}
"""The paper's, by what the patient does next."""
LEAST_OFFERED, WORTH_OFFERING = 0.02, 0.06  # probabilities


class Move(IntEnum):
    INFORM = 0
    CHECK = 1
    OFFER = 2
    """A check of two or three entries at once."""
    REQUEST = 3
    DESK = 4


class Situation(NamedTuple):
    """All that a policy sees. It holds no text."""

    chances: tuple[float, ...]
    """Of the entries that may be offered, the likeliest first."""
    sure: bool
    """The best entry has cleared the confidence floor."""
    aside: float = 0
    """The chance that this was off the topic, or not said to the robot."""
    failures: int = 0
    turns: int = 0
    """Since the last answer."""

    def vector(self) -> np.ndarray:
        best = np.array([*self.chances, *[0.0] * MOST_CHOICES][:MOST_CHOICES])
        counts = self.failures / MOST_FAILURES, self.turns / MOST_TURNS
        return np.array([*best, *np.log(best + 1e-3) / 3 + 1, self.sure, self.aside, *counts])

    def allowed(self) -> np.ndarray:
        """For each move. Every policy chooses among these, so none can answer under the floor."""
        offered = sum(chance >= LEAST_OFFERED for chance in self.chances)
        return np.array([self.sure, offered > 0, offered > 1, not self.sure, not self.sure])

    def choices(self, move: Move) -> int:
        """How many of the likeliest entries the move offers."""
        if move == Move.OFFER:
            return max(sum(each >= WORTH_OFFERING for each in self.chances[:MOST_CHOICES]), 2)
        return int(move == Move.CHECK)


Policy = Callable[[Situation], Move]
STATE_WIDTH = len(Situation((), False).vector())


def by_rules(situation: Situation) -> Move:
    """What the network is warmed up on."""
    if situation.sure:
        return Move.INFORM
    worth_offering = sum(chance >= WORTH_OFFERING for chance in situation.chances)
    return (Move.DESK, Move.CHECK, Move.OFFER)[min(worth_offering, 2)]
