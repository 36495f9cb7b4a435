"""Notices emergencies and clinical questions, ahead of selection and without any knowledge."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from robot_qa.config import SafetySettings
from robot_qa.dialog.reply import Danger
from robot_qa.selection.encoder import LONGEST_TEXT, SAFETY_CLASSES, Encoding, softmax
from robot_qa.selection.selector import Question, Selector
from robot_qa.text.language import language_data
from robot_qa.text.normalize import matching_form
from robot_qa.text.syllables import sounds

RAMBLE, WINDOW, STRIDE, LAST_WORDS, CLAUSE = 44, 32, 16, 14, 9  # characters
# The encoder's own output, the later head, and the wording model. They err in different places.
VOTES = np.array([0.25, 0.25, 0.5])


class Risk(NamedTuple):
    """Probabilities."""

    clinical: float
    emergency: float
    self_harm: float

    @property
    def danger(self) -> float:
        return min(self.emergency + self.self_harm, 1)

    @property
    def kind(self) -> Danger:
        return "self_harm" if self.self_harm > self.emergency else "emergency"


class SafetyCheck:
    def __init__(self, selector: Selector, settings: SafetySettings) -> None:
        self._selector = selector
        self._lexicon = language_data("safety")
        self._own_words = {
            kind: [
                _sound(form) for word in getattr(settings, kind) if (form := matching_form(word))
            ]
            for kind in Risk._fields
        }

    def assess(self, question: Question) -> Risk:
        """The worst reading of the question: as heard, as respelled, or in any part of a ramble."""
        readings = [question.heard, question.respelled, *self._parts(question)]
        chances = np.array([self._classify(reading) for reading in readings])
        # Only the whole can ask for a diagnosis: a part may be the reason for a routine question.
        chances[2:, SAFETY_CLASSES.index("clinical")] = 0
        worst = dict(zip(SAFETY_CLASSES, chances.max(axis=0).tolist(), strict=True))
        for text in {question.form, question.respelled.text}:
            worst |= {kind: 1.0 for kind in Risk._fields if self._listed(kind, text)}
        return Risk(*(worst[kind] for kind in Risk._fields))

    def _classify(self, reading: Encoding) -> np.ndarray:
        wording = self._selector.wording.safety(reading.tokens)
        meaning = self._selector.models.safety.logits(reading)
        return softmax(VOTES @ np.array([reading.safety, meaning, wording]))

    def _parts(self, question: Question) -> Iterator[Encoding]:
        """A few words of alarm drown in a long text, so its parts are read by themselves."""
        if len(question.form) > RAMBLE:
            text = question.form[:-LONGEST_TEXT] + question.respelled.text
            ends = range(len(text), STRIDE, -STRIDE)
            parts = [text[-LAST_WORDS:], *(text[max(end - WINDOW, 0) : end] for end in ends)]
            yield from map(self._selector.encoder.encode, parts)

    def _listed(self, kind: str, text: str) -> bool:
        if self._own_words[kind] and any(word in _sound(text) for word in self._own_words[kind]):
            return True
        if kind == "emergency" and re.search(self._lexicon["cries"], text):
            return True
        matches = (match for each in self._lexicon[kind] for match in re.finditer(each, text))
        return any(self._happening(text[: match.start()]) for match in matches)

    def _happening(self, before: str) -> bool:
        *earlier, since = re.split(self._lexicon["not_now"], before[-CLAUSE:])
        if earlier and not re.search(self._lexicon["now_again"], since):
            return False
        return not re.search(self._lexicon["negated"], before)


def _sound(form: str) -> str:
    return f" {' '.join(sounds(form))} "
