"""Runs the stages, and weighs their scores into a probability for each candidate."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_qa.knowledge import Entry, Knowledge
from robot_qa.selection.agreement import AGREEMENTS, Profile, agreements, profile_of, slots_of
from robot_qa.selection.encoder import LONGEST_TEXT, Encoding
from robot_qa.selection.grams import grams
from robot_qa.selection.index import MEASURES, EntryIndex, Probe
from robot_qa.selection.keywords import Keyword
from robot_qa.selection.models import Models
from robot_qa.selection.reranker import Passage
from robot_qa.selection.respelling import Respeller
from robot_qa.selection.store import EncodingStore
from robot_qa.selection.understanding import Understanding
from robot_qa.text.normalize import matching_form

CANDIDATES = 8
PROFILES = 1000  # kept; each takes a millisecond to make
FIRST_STAGE = np.array([1.0, 0.8, 1.0, 0.4, 0.3, 0.3])  # It only has to keep the right entry in.
SCORES = (
    *(f"{part} {measure}" for part in ("question", "answer") for measure in MEASURES),
    "background", "attention", "keywords", "subject asked", "subject answered", *AGREEMENTS,
)  # fmt: skip


class Question(NamedTuple):
    form: str
    """All of it, in its matching form. The encodings hold only the end of a very long one."""
    heard: Encoding
    respelled: Encoding
    understood: Understanding


class Evidence(NamedTuple):
    entries: list[Entry]
    scores: np.ndarray
    """A row for each of the entries, and a column for each of SCORES."""
    keywords: list[Keyword]
    background: list[str]
    question: Question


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
        self._profile = lru_cache(PROFILES)(self._make_profile)
        self._places = {entry.id: at for at, entry in enumerate(self.entries)}
        self._verbatim: dict[str, set[Entry]] = {}
        for entry in self.entries:
            for text in (entry.question, *entry.phrasings):
                self._verbatim.setdefault(self._store.texts[text].form, set()).add(entry)

    def read(self, text: str) -> Question:
        form = matching_form(text)
        heard = self.encoder.encode(form[-LONGEST_TEXT:])  # A ramble ends in its question.
        spelling = self.respeller.respell(heard.text)
        respelled = heard if spelling == heard.text else self.encoder.encode(spelling)
        return self._question(form, heard, respelled)

    def read_respelled(self, form: str) -> Question:
        """A question put together from words that have been read before."""
        reading = self.encoder.encode(form[-LONGEST_TEXT:])
        return self._question(form, reading, reading)

    def understand(self, entry: Entry) -> Understanding:
        return self._understand(entry.question)

    def places(self, ids: Iterable[str]) -> list[int]:
        """Of those that are entries."""
        return [self._places[each] for each in ids if each in self._places]

    def is_verbatim(self, question: Question) -> bool:
        return question.form in self._verbatim

    def measures(self, asked: Question | Entry) -> np.ndarray:
        """The first stage's, a row for each entry."""
        assert self._index
        return self._index.compare(self._probe(asked))[0]

    def select(self, question: Question, lean: np.ndarray | float = 0) -> Selection:
        return self.weigh(self.gather(question, lean=lean))

    def weigh(self, evidence: Evidence, talk: np.ndarray | None = None) -> Selection:
        """`talk` has more features for each candidate, if the question leans on earlier ones."""
        if not evidence.entries:
            return Selection(evidence, np.zeros(0))
        probabilities = self.models.judge.probabilities(judged_features(evidence, talk))
        # Staff's own words are not doubted, unless two entries share them.
        own = self._verbatim.get(evidence.question.form, ()) if talk is None else ()
        if any(verbatim := [entry in own for entry in evidence.entries]):
            probabilities = np.array(verbatim) / sum(verbatim) + probabilities * 1e-6
        order = np.argsort(-probabilities)
        entries = [evidence.entries[at] for at in order]
        ranked = evidence._replace(entries=entries, scores=evidence.scores[order])
        return Selection(ranked, probabilities[order].clip(0, 1))

    def gather(
        self, question: Question, count: int = CANDIDATES, lean: np.ndarray | float = 0
    ) -> Evidence:
        """Every stage's scores for the first stage's best entries.

        `lean` is added to each entry's first score. Minus infinity leaves the entry out.
        """
        if self._index is None or np.isneginf(lean).all():
            return Evidence([], np.zeros((0, len(SCORES))), [], [], question)
        asked, probe = question.respelled, self._probe(question)
        measures, by_question = self._index.compare(probe)
        first = np.einsum("em,m->e", measures, FIRST_STAGE) + lean
        best = np.argsort(-first)[: min(count, np.isfinite(first).sum())]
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
        slots = slots_of(question.understood, asked.tokens, self.wording)
        pairs = zip(nearest, entries, strict=True)
        agreed = [
            agreements(slots, self._profile(self._index.questions[at], e.answer)) for at, e in pairs
        ]
        scores = np.column_stack([measures[best], support, attention, subjects, agreed])
        return Evidence(entries, scores, keywords, lines, question)

    def _question(self, form: str, heard: Encoding, respelled: Encoding) -> Question:
        said = self.models.understanding.read(*respelled[:2], respelled.brief_states)
        return Question(form, heard, respelled, said)

    def _understand(self, text: str) -> Understanding:
        form = self._store.texts[text].form[:LONGEST_TEXT]
        return self.models.understanding.read(form, *self._passage(text))

    def _make_profile(self, question: str, answer: str) -> Profile:
        slots = slots_of(
            self._understand(question), self._store.texts[question].tokens, self.wording
        )
        return profile_of(slots, *self._store.texts[answer][:2])

    def _probe(self, asked: Question | Entry) -> Probe:
        if isinstance(asked, Entry):
            _, tokens, vector = self._store.texts[asked.question]
            return Probe(vector.astype(np.float32), self.wording.vector(tokens), grams(tokens))
        heard, respelled, wording = asked.heard, asked.respelled, self.wording.vector
        return Probe(
            _unit(heard.vector + 2 * respelled.vector),
            _unit(wording(heard.tokens) + 2 * wording(respelled.tokens)),
            grams(respelled.tokens),
        )

    def _passage(self, text: str) -> Passage:
        return Passage(self._store.texts[text].tokens, self._store.states(text).astype(np.float32))


def judged_features(evidence: Evidence, talk: np.ndarray | None = None) -> np.ndarray:
    """A row for each candidate: its scores, how far each is behind the best, and the question's."""
    scores, question, said = evidence.scores, evidence.question, evidence.question.understood
    own = [1, said.act["off_topic"] + said.act["overheard"], np.log1p(len(question.heard.text))]
    own += [question.heard.text != question.respelled.text, *said.lacks.values()]
    own += [bool(said.subject), bool(said.aspect), max(said.intent.values())]
    columns = [np.tile(own, (len(scores), 1)), scores, scores - scores.max(axis=0)]
    return np.hstack(columns if talk is None else [*columns, talk])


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
