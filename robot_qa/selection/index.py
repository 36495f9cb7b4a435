"""The first stage: paper 1's cosine over every entry, with wording, sound and background."""

from typing import NamedTuple

import numpy as np

from robot_qa.knowledge import Knowledge
from robot_qa.selection.encoder import WordingModel
from robot_qa.selection.grams import GramIndex, grams
from robot_qa.selection.store import EncodingStore

BACKGROUND_LINES = 5
MEASURES = ("meaning", "wording", "sound")


class Probe(NamedTuple):
    """A question, in the form that each measure compares."""

    meaning: np.ndarray
    wording: np.ndarray
    sound: np.ndarray


class Texts:
    """Some of the hospital's texts, ready to be compared with a question."""

    def __init__(self, texts: list[str], store: EncodingStore, wording: WordingModel) -> None:
        stored = [store.texts[text] for text in texts]
        self.meanings = np.array([each.vector for each in stored], np.float32)
        self._wordings = np.array([wording.vector(each.tokens) for each in stored], np.float32)
        self._sounds = GramIndex([grams(each.tokens) for each in stored])

    def similarities(self, probe: Probe) -> np.ndarray:
        """A row for each text and a column for each of the measures."""
        # einsum, because BLAS threads would spin on against the encoder's.
        meaning = np.einsum("td,d->t", self.meanings, probe.meaning)
        wording = np.einsum("td,d->t", self._wordings, probe.wording)
        return np.stack([meaning, wording, self._sounds.similarities(probe.sound)], axis=1)


class EntryIndex:
    def __init__(self, knowledge: Knowledge, store: EncodingStore, wording: WordingModel) -> None:
        entries = knowledge.entries
        self.questions = [text for entry in entries for text in (entry.question, *entry.phrasings)]
        self.bounds = np.cumsum([0, *(1 + len(entry.phrasings) for entry in entries)])
        """Entry n owns the questions from bounds[n] up to bounds[n + 1]."""
        self._questions = Texts(self.questions, store, wording)
        self._answers = Texts([entry.answer for entry in entries], store, wording)
        self._lines = knowledge.background
        self._background = Texts(self._lines, store, wording) if self._lines else None

    def compare(self, probe: Probe) -> tuple[np.ndarray, np.ndarray]:
        """Each entry's measures for its questions and then its answer; each question's meaning."""
        by_question = self._questions.similarities(probe)
        best = np.maximum.reduceat(by_question, self.bounds[:-1])
        return np.hstack([best, self._answers.similarities(probe)]), by_question[:, 0]

    def background(self, probe: Probe, entries: np.ndarray) -> tuple[list[str], np.ndarray]:
        """The lines most related to the question, and how well they lead on to each entry."""
        if self._background is None:
            return [], np.zeros(len(entries))
        related = self._background.similarities(probe).mean(axis=1).clip(0)
        lines = np.argsort(-related)[:BACKGROUND_LINES]
        meanings = self._questions.meanings[self.bounds[entries]] + self._answers.meanings[entries]
        leads = np.einsum("ed,ld->el", meanings / 2, self._background.meanings[lines])
        support = (leads * related[lines]).max(axis=1)
        # Centred, so that merely having a background file makes no answer surer.
        return [self._lines[line] for line in lines], support - support.mean()
