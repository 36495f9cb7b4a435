"""Whether an entry has the subject that was named, and says what was asked about it."""

import re
from typing import NamedTuple

import numpy as np

from robot_qa.selection.encoder import WordingModel
from robot_qa.selection.grams import grams
from robot_qa.selection.understanding import INTENTS, Understanding
from robot_qa.text.language import language_data

AGREEMENTS = (
    "intent of question", "intent in answer", "intent absent", "slot subjects", "slot aspects",
    "slot subject in question", "slot subject in entry", "slot aspect in entry", "slot said",
)  # fmt: skip


class Slots(NamedTuple):
    """A question, the patient's or staff's, in the forms that are compared."""

    intent: np.ndarray
    subject_vector: np.ndarray
    aspect_vector: np.ndarray
    subject: frozenset[int]
    aspect: frozenset[int]
    whole: frozenset[int]
    """These three are runs of characters and syllables."""


class Profile(NamedTuple):
    question: Slots
    entry: frozenset[int]
    cues: np.ndarray
    """For each intent: 1 if the answer has such words, -1 if not, 0 if no words would show it."""


def slots_of(said: Understanding, tokens: np.ndarray, wording: WordingModel) -> Slots:
    subject, aspect = (tokens[[True, *each, True]] for each in (said.in_subject, said.in_aspect))
    runs = (frozenset(grams(each).tolist()) for each in (subject, aspect, tokens))
    intent = np.array([*said.intent.values()])
    return Slots(intent, wording.vector(subject), wording.vector(aspect), *runs)


def profile_of(question: Slots, answer_form: str, answer_tokens: np.ndarray) -> Profile:
    patterns = language_data("dialog")["cues"]
    cues = [
        name in patterns and 2 * bool(re.search(patterns[name], answer_form)) - 1
        for name in INTENTS
    ]
    return Profile(question, question.whole.union(grams(answer_tokens).tolist()), np.array(cues))


def agreements(asked: Slots, profile: Profile) -> list[float]:
    written = profile.question

    def share(part: frozenset[int], whole: frozenset[int]) -> float:
        return len(part & whole) / (len(part) + 0.5)

    return [
        asked.intent @ written.intent,
        asked.intent @ (profile.cues > 0),
        asked.intent @ (profile.cues < 0),
        asked.subject_vector @ written.subject_vector,
        asked.aspect_vector @ written.aspect_vector,
        share(asked.subject, written.whole),
        share(asked.subject, profile.entry),
        share(asked.aspect, profile.entry),
        share(written.subject, asked.whole),
    ]
