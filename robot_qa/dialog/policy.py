"""From probabilities to an act. A wrong answer costs more than none."""

from typing import NamedTuple

import numpy as np

from robot_qa.dialog.reply import Act
from robot_qa.dialog.safety import Risk
from robot_qa.selection.encoder import ACTS

MOST_CHOICES = 3
SURE_OF_ACT = 0.8
COURTESIES: tuple[Act, ...] = ("greeting", "farewell", "repeat")


class Thresholds(NamedTuple):
    """Probabilities, fitted on the fitting hospitals."""

    danger: float
    clinical: float
    answer: float
    clinical_answer: float
    """For an entry to be spoken to a clinical question: it must answer that very question."""
    choice: float
    """For an entry to be worth offering."""


def choose_act(
    risk: Risk, acts: np.ndarray, entries: np.ndarray, limits: Thresholds
) -> tuple[Act, int]:
    """The act, and how many of the best entries it uses. `entries` is in falling order."""
    best = float(entries[0]) if len(entries) else 0
    if risk.danger >= limits.danger:
        return "emergency", 0
    if best == 1:  # staff's own words
        return "answer", 1
    if risk.clinical >= limits.clinical:
        return ("answer", 1) if best >= limits.clinical_answer else ("clinical", 0)
    for courtesy in COURTESIES:
        if acts[ACTS.index(courtesy)] >= SURE_OF_ACT and best < limits.answer:
            return courtesy, 0
    overheard = acts[ACTS.index("overheard")]
    if overheard >= SURE_OF_ACT:
        return "ignore", 0
    if best >= limits.answer and overheard < 1 - SURE_OF_ACT:
        return "answer", 1
    worth_offering = int(np.count_nonzero(entries[:MOST_CHOICES] >= limits.choice))
    return ("clarify", worth_offering) if worth_offering else ("unknown", 0)
