"""Batches for the encoder: neighbouring concepts side by side, some of them misheard."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from export.corpus import (
    Concept,
    Utterances,
    clinical_questions,
    merged_concepts,
    read_utterances,
    spans,
)
from export.mishearing import Mishearing
from robot_qa.selection.encoder import ACTS, SAFETY_CLASSES
from robot_qa.selection.understanding import DOMAINS, INTENTS, LACKS
from robot_qa.text.normalize import matching_form

NO_LABEL = -100  # what PyTorch's losses ignore
CONCEPTS, ANSWERS, UTTERANCES = 30, 7, 16  # in a batch
MISHEARD_SHARE = 0.45
ROUTINE_PHRASINGS = 6000
LONGEST_FOLLOW_UP = 8  # characters
SAFETY_WEIGHTS = (1.0, 2.0, 3.0, 3.0)  # in losses: a missed emergency costs the most
Item = TypeVar("Item")


class Example(NamedTuple):
    text: str
    concept: int = NO_LABEL
    safety: int = NO_LABEL
    act: int = NO_LABEL
    tags: Sequence[int] = ()
    domain: int = NO_LABEL
    intent: int = NO_LABEL
    lacks: int = NO_LABEL


def example(phrasing: str, group: Utterances, concept: int = NO_LABEL) -> Example:
    text, tags = spans(phrasing)
    asks = group.act == "request" or group.lacks or (2 in tags and group.act != "repeat")
    domain = group.domain or (
        "patient" if group.safety != "routine" else "desk" if asks else "other"
    )
    # A short phrasing of a concept, such as 几点开门, could as well be a follow-up.
    whole = {1, 2} <= {*tags} or len(text) > LONGEST_FOLLOW_UP or concept == NO_LABEL
    lacks = group.lacks or ("nothing" if whole else "")
    # With no marks, only a yes or a goodbye surely has no subject.
    spanned = any(tags) or group.act not in ("request", "inform", "off_topic", "overheard")
    return Example(
        text,
        concept,
        SAFETY_CLASSES.index(group.safety),
        ACTS.index(group.act),
        tags if spanned else (),
        DOMAINS.index(domain),
        INTENTS.index(group.intent) if group.intent else NO_LABEL,
        LACKS.index(lacks) if lacks else NO_LABEL,
    )


def written_example(text: str, line: Concept, concept: int) -> Example:
    """Where staff's words hold the concept's subject, the rest of them is its aspect."""
    form = matching_form(text)
    before, subject, after = form.partition(matching_form(line.subject))
    tags = [2] * len(before) + [1] * len(subject) + [2] * len(after)
    return Example(form, concept, tags=tags if subject else ())


def endless(items: Sequence[Item], chance: random.Random) -> Iterator[Item]:
    """Every item once before any comes again."""
    while True:
        yield from chance.sample(items, len(items))


class Lessons:
    def __init__(self, data: Path, seed: int = 0) -> None:
        self.chance = random.Random(seed)
        concepts = list(enumerate(merged_concepts()))
        self.spoken = [
            [
                example(text, Utterances("", "request", "routine", [], intent=line.aspect), number)
                for line in lines
                for text in line.spoken
            ]
            for number, lines in concepts
        ]
        self.written = [
            [written_example(text, line, number) for line in lines for text in line.written]
            for number, lines in concepts
        ]
        self.answers = [
            [Example(matching_form(line.answer), number) for line in lines]
            for number, lines in concepts
        ]
        real = self.chance.sample(clinical_questions(data), 400)
        self.utterances = [
            example(text, group)
            for group in (*read_utterances(), Utterances("real", "request", "clinical", real))
            for text in group.spoken
        ]
        groups = [*self.spoken, *self.written, *self.answers, self.utterances]
        self.texts = [each.text for group in groups for each in group]
        self.mishearing = Mishearing(self.texts, self.chance)
        self.neighbours = neighbours([[each.text for each in group] for group in self.spoken])

    def misheard(self, said: Example) -> Example:
        if self.chance.random() > MISHEARD_SHARE:
            return said
        rate = self.chance.uniform(0.05, 0.25)
        return said._replace(text=self.mishearing.mishear(said.text, rate))

    def classified(self) -> list[Example]:
        """For the classifiers: every utterance, and as many routine phrasings as they need."""
        said = [*self.chance.sample([*chain(*self.spoken)], ROUTINE_PHRASINGS), *self.utterances]
        # Every class is misheard as often, or garbled text would itself be a sign of danger.
        return said + [heard for each in said if (heard := self.misheard(each)) != each]

    def batches(self) -> Iterator[list[Example]]:
        """Each holds two rows of spoken phrasings, a row of written ones, answers, and the rest."""
        spoken = [endless(group, self.chance) for group in self.spoken]
        written = [endless(group, self.chance) for group in self.written]
        utterances = endless(self.utterances, self.chance)
        order = self._concept_order()
        while True:
            chosen: list[int] = []
            while len(chosen) < CONCEPTS:
                if (concept := next(order)) not in chosen:
                    chosen.append(concept)
            yield [
                *(self.misheard(next(spoken[concept])) for concept in chosen * 2),
                *(next(written[concept]) for concept in chosen),
                *(self.chance.choice(self.answers[concept]) for concept in chosen[:ANSWERS]),
                *(self.misheard(next(utterances)) for _ in range(UTTERANCES)),
            ]

    def _concept_order(self) -> Iterator[int]:
        """Runs of neighbours. A concept comes as often as it has phrasings to show."""
        while True:
            due = {
                concept
                for concept, group in enumerate(self.spoken)
                if self.chance.random() < len(group) / 26
            }
            for anchor in self.chance.sample(sorted(due), len(due)):
                if anchor in due:
                    near = [each for each in self.neighbours[anchor, :14].tolist() if each in due]
                    run = [anchor, *self.chance.sample(near, min(len(near), 4))]
                    due.difference_update(run)
                    yield from run


def neighbours(groups: Sequence[Sequence[str]]) -> np.ndarray:
    """For each group of texts the others, nearest first, by TF-IDF of characters and pairs."""
    bags = [
        Counter(
            text[at : at + size] for text in group for size in (1, 2) for at in range(len(text))
        )
        for group in groups
    ]
    spread = Counter(gram for bag in bags for gram in bag)
    columns = {gram: at for at, gram in enumerate(gram for gram in spread if spread[gram] > 2)}
    matrix = np.zeros((len(bags), len(columns)), np.float32)
    for row, bag in zip(matrix, bags, strict=True):
        for gram in bag.keys() & columns.keys():
            row[columns[gram]] = np.log1p(bag[gram]) * np.log(len(bags) / spread[gram])
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.argsort(-(matrix @ matrix.T))[:, 1:]
