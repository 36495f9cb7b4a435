"""What one turn leaves for the next, and what the robot believes the patient wants."""

from typing import Literal, NamedTuple

import numpy as np

from robot_qa.audio.manner import Manner
from robot_qa.dialog.reply import Reply
from robot_qa.knowledge import Entry
from robot_qa.policy import Move, Situation
from robot_qa.selection.selector import Question, Selection

Missing = Literal["subject", "disease", "attribute"]


class Topic(NamedTuple):
    """The subject and what is asked about it. A follow-up replaces one and keeps the other."""

    subject: str = ""
    aspect: str = ""
    question: Question | None = None
    """The two together, as they were last looked up."""
    entry: Entry | None = None
    """The latest answer on this subject."""
    of_facts: bool = False


class Memory(NamedTuple):
    topic: Topic = Topic()
    offered: tuple[Entry, ...] = ()
    last: Reply | None = None
    rejected: frozenset[str] = frozenset()
    """Ids that are not offered again in this talk."""
    barred: frozenset[str] = frozenset()
    """Those that got a plain no. They are not spoken either, until something else has been."""
    failures: int = 0
    turns: int = 0
    """Both since the last answer."""
    manner: Manner = Manner()
    patients_act: str = ""
    decision: tuple[Situation, Move] | None = None
    """Both of the last turn, for a policy that learns."""


class Belief(NamedTuple):
    entries: list[Entry]
    probabilities: np.ndarray
    """In falling order."""
    topic: Topic
    selection: Selection | None = None
    """The stages' scores; a fact has none."""
    missing: Missing | None = None
    """What has to be asked for before anything can be looked up."""
    follow_up: bool = False

    @property
    def best(self) -> float:
        return float(self.probabilities.max(initial=0))
