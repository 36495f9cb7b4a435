"""Ranks the entries for a turn that leans on the talk before it."""

import re
from typing import Literal, NamedTuple, get_args

import numpy as np

from robot_qa.dialog.state import Memory, Topic
from robot_qa.selection.selector import CANDIDATES, FIRST_STAGE, Evidence, Question, Selector
from robot_qa.selection.understanding import likeliest
from robot_qa.text.language import language_data

Mode = Literal["subject", "aspect", "choice"]
"""What the turn leaves out. A choice adds to a question that the robot asked back about."""
EARLIER_WEIGHT = 0.3  # in the first stage
LONGEST_FOLLOW_UP = 14  # characters, for one that sounds like a whole question
WHOLE = 0.5  # the chance that it is one
REPLIES = 0.3  # the chance that a turn takes up one of the choices


class Clues(NamedTuple):
    topic: Topic
    evidence: Evidence
    talk: np.ndarray
    """For each candidate, how it stands to the talk."""


def mode_of(question: Question, memory: Memory) -> Mode | None:
    """How the turn would lean on the talk before it; None if it cannot."""
    said, topic = question.understood, memory.topic
    whole = said.lacks["nothing"] >= WHOLE
    if not topic.question or (whole and len(question.form) > LONGEST_FOLLOW_UP):
        return None
    lacks = "subject" if whole else likeliest(said.lacks | {"nothing": 0})
    replies = said.act["inform"] + said.act["confirm"] > REPLIES
    takes_up = replies or lacks == "detail" or (whole and not said.aspect)
    if memory.offered and takes_up and not said.rejects:
        return "choice"
    if lacks == "subject":
        return "subject" if topic.subject else None
    return "aspect" if lacks == "aspect" or not topic.subject else None


def gather_clues(
    mode: Mode, question: Question, memory: Memory, selector: Selector, count: int = CANDIDATES
) -> Clues:
    before, said = memory.topic, question.understood
    topic = _carried(mode, question, before, selector)
    assert topic.question and before.question
    own, earlier = selector.measures(question), selector.measures(before.question)
    answered = selector.measures(before.entry) if before.entry else np.zeros_like(own)
    lean = np.einsum("em,m->e", earlier, EARLIER_WEIGHT * FIRST_STAGE)
    lean[selector.places(each.id for each in (*memory.offered, before.entry) if each)] = 1e3
    lean[selector.places(memory.barred)] = -np.inf
    evidence = selector.gather(topic.question, count, lean)
    rows = selector.places(each.id for each in evidence.entries)
    modes = [mode == each for each in get_args(Mode)]
    turn = [*modes, said.lacks["nothing"], said.act["reject"], before.entry is None]
    marks = [
        [
            *np.outer([e == before.entry, e in memory.offered], modes).ravel(),
            e.id in memory.rejected,
            *turn,
        ]
        for e in evidence.entries
    ]
    talk = np.column_stack([own[rows], earlier[rows], answered[rows], marks])
    return Clues(topic, evidence, talk)


def _carried(mode: Mode, question: Question, topic: Topic, selector: Selector) -> Topic:
    """The question that the patient would have asked a stranger."""
    said, written = question.understood, ""
    words = re.sub(language_data("dialog")["lead_in"], "", question.respelled.text)
    if mode == "subject":
        # A correction also holds the words that it rejects.
        topic = topic._replace(aspect=said.aspect if said.rejects and said.aspect else words)
        written = selector.understand(topic.entry).subject if topic.entry else ""
    elif mode == "aspect":
        topic = topic._replace(subject=said.subject or words)
    elif said.aspect and not said.subject:
        topic = topic._replace(aspect=said.aspect)
    else:
        topic = topic._replace(subject=words + topic.subject)
    # Staff's name for the subject was not misheard, but the patient's may be the narrower one.
    distinct = topic.subject not in written and written not in topic.subject
    names = topic.subject + written if distinct else max(topic.subject, written, key=len)
    return topic._replace(question=selector.read_respelled(names + topic.aspect), of_facts=False)
