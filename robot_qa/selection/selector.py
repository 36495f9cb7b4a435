"""Runs the stages, and weighs their scores into a probability for each candidate."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_qa.knowledge import Entry, Knowledge
from robot_qa.selection.encoder import ACTS, LONGEST_TEXT, Encoding, softmax
from robot_qa.selection.grams import grams
from robot_qa.selection.index import MEASURES, EntryIndex, Probe
from robot_qa.selection.keywords import Keyword
from robot_qa.selection.models import Models
from robot_qa.selection.reranker import Passage
from robot_qa.selection.respelling import Respeller
from robot_qa.selection.store import EncodingStore
from robot_qa.text.normalize import matching_form

CANDIDATES = 8
FIRST_STAGE = np.array([1.0, 0.8, 1.0, 0.4, 0.3, 0.3])  # It only has to keep the right entry in.
SCORES = (
    *(f"{part} {measure}" for part in ("question", "answer") for measure in MEASURES),
    "background", "attention", "keywords", "subject asked", "subject answered",
)  # fmt: skip


class Question(NamedTuple):
    form: str
    """All of it, in its matching form. The encodings hold only the end of a very long one."""
    heard: Encoding
    respelled: Encoding
    acts: np.ndarray
    """The chance of each of ACTS."""


class Evidence(NamedTuple):
    entries: list[Entry]
    scores: np.ndarray
    """A row for each of the entries, and a column for each of SCORES."""
    keywords: list[Keyword]
    background: list[str]


class Selection(NamedTuple):
    evidence: Evidence
    """With the likeliest entry first."""
    probabilities: np.ndarray
    """That each entry is the answer. What is left of 1 is the chance that none is."""


class Selector:
    def __init__(self, knowledge: Knowledge, cache: Path, models: Models) -> None:
        self.entries, self.models = knowledge.entries, models
        self.encoder, self.wording = models.encoder, models.wording
        self._store = EncodingStore(self.encoder, cache, knowledge.texts())
        self._index = EntryIndex(knowledge, self._store, self.wording) if self.entries else None
        forms = [each.form for each in self._store.texts.values()]
        self.respeller = Respeller(models.folder, forms)
        self._verbatim: dict[str, set[Entry]] = {}
        for entry in self.entries:
            for text in (entry.question, *entry.phrasings):
                self._verbatim.setdefault(self._store.texts[text].form, set()).add(entry)

    def read(self, text: str) -> Question:
        form = matching_form(text)
        heard = self.encoder.encode(form[-LONGEST_TEXT:])  # A ramble ends in its question.
        spelling = self.respeller.respell(heard.text)
        respelled = heard if spelling == heard.text else self.encoder.encode(spelling)
        return Question(form, heard, respelled, softmax(self.models.act.logits(respelled)))

    def select(self, question: Question) -> Selection:
        evidence = self.gather(question)
        if not evidence.entries:
            return Selection(evidence, np.zeros(0))
        probabilities = weigh(question, evidence.scores, self.models.calibration)
        # Staff's own words are not doubted, unless two entries share them.
        verbatim = [entry in self._verbatim.get(question.form, ()) for entry in evidence.entries]
        if any(verbatim):
            probabilities = np.array(verbatim) / sum(verbatim) + probabilities * 1e-6
        order = np.argsort(-probabilities)
        entries = [evidence.entries[at] for at in order]
        ranked = evidence._replace(entries=entries, scores=evidence.scores[order])
        return Selection(ranked, probabilities[order].clip(0, 1))

    def gather(self, question: Question, count: int = CANDIDATES) -> Evidence:
        """Every stage's scores for the first stage's best entries."""
        if self._index is None:
            return Evidence([], np.zeros((0, len(SCORES))), [], [])
        heard, asked = question.heard, question.respelled
        probe = Probe(
            _unit(heard.vector + 2 * asked.vector),
            _unit(self.wording.vector(heard.tokens) + 2 * self.wording.vector(asked.tokens)),
            grams(asked.tokens),
        )
        measures, by_question = self._index.compare(probe)
        best = np.argsort(-np.einsum("em,m->e", measures, FIRST_STAGE))[:count]
        entries, bounds = [self.entries[at] for at in best], self._index.bounds
        nearest = [bounds[at] + by_question[bounds[at] : bounds[at + 1]].argmax() for at in best]
        questions = [self._passage(self._index.questions[at]) for at in nearest]
        answers = [self._passage(entry.answer) for entry in entries]
        lines, support = self._index.background(probe, best)
        attention = self.models.reranker.scores(
            Passage(asked.tokens, asked.brief_states), questions, answers
        )
        keywords = self.models.keywords.of_question(asked)
        subjects = [
            _subject_match(asked, keywords, *each) for each in zip(questions, answers, strict=True)
        ]
        scores = np.column_stack([measures[best], support, attention, subjects])
        return Evidence(entries, scores, keywords, lines)

    def _passage(self, text: str) -> Passage:
        return Passage(self._store.texts[text].tokens, self._store.states(text).astype(np.float32))


def weigh(question: Question, scores: np.ndarray, weights: dict[str, list[float]]) -> np.ndarray:
    """Which candidate is best, times whether any of them fits."""
    logits = scores @ weights["ranking"]
    fits = fit_features(question, scores, logits) @ weights["fits"]
    probabilities: np.ndarray = softmax(logits) / (1 + np.exp(-fits))
    return probabilities


def fit_features(question: Question, scores: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """What tells whether any candidate answers the question at all."""
    shares, acts = softmax(logits), question.acts
    aside = acts[ACTS.index("off_topic")] + acts[ACTS.index("overheard")]
    rest = [shares.max(), logits.max() - logits.mean(), aside, np.log1p(len(question.heard.text))]
    return np.array([*shares @ scores, *rest, question.heard.text != question.respelled.text, 1])


def _subject_match(
    asked: Encoding, keywords: list[Keyword], question: Passage, answer: Passage
) -> tuple[float, float, float]:
    """Whether the entry has the keywords and the subject asked about, and no other subject."""
    said, written = _unit(asked.brief_states), _unit(question.states[1:-1])
    entry = np.concatenate([written, _unit(answer.states)])
    covered = sum(each.weight * float((entry @ each.vector).max()) for each in keywords)
    subject = asked.spans[:, 1] + 1e-3
    found = (said @ entry.T).max(axis=1) @ subject / subject.sum()
    return covered, found, (written @ said.T).max(axis=1).min(initial=1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    unit: np.ndarray = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return unit
