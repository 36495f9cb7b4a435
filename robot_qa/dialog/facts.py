"""Finds the fact that was asked for. Only a name leads to a subject, and never its symptoms."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from robot_qa.dialog.state import Belief, Missing, Topic
from robot_qa.knowledge import Fact
from robot_qa.selection.selector import Question
from robot_qa.selection.understanding import likeliest
from robot_qa.text.language import language_data
from robot_qa.text.normalize import matching_form
from robot_qa.text.syllables import sounds

LONGEST_NAME = 24  # characters
# Chances that put a fact under any confidence floor, so that the patient is asked first.
OTHER_DISEASE, PART_OF_HEADING = 0.5, 0.4
HEADING_SAID, LEAST_CHANCE = 0.99, 0.15


class FactFinder:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self.rows: dict[str, list[Fact]] = defaultdict(list)
        for fact in facts:
            self.rows[fact.subject].append(fact)
        self.subjects = {fact.entry.id: fact.subject for fact in facts}
        self._spelt: dict[str, str] = {}
        self._sounding: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for subject, row in self.rows.items():
            for name in {name for fact in row for name in fact.names}:
                self._spelt[matching_form(name)] = subject
                self._sounding[tuple(sounds(name))].add(subject)

    def find(self, question: Question, before: Topic) -> Belief | None:
        """None if the turn is not for the fact tables, or they lack what it asks for."""
        said = question.understood
        lacks, domain = likeliest(said.lacks), likeliest(said.domain)
        if not self.rows or domain in ("patient", "other"):
            return None
        subjects = self._subjects(question)
        if not subjects and (lacks == "subject" or self._stays_on(before, question)):
            if not before.subject and domain == "disease":
                return _asking(Topic("", said.aspect, question, of_facts=True), "disease")
            subjects, lacks = self._named(before.subject, before.subject), "subject"
        if not subjects:
            return None
        subject, asked = max(subjects, key=subjects.__getitem__), question
        name_alone = lacks in ("aspect", "detail") and not said.aspect
        nothing_asked = _asking(Topic(subject, of_facts=True), "attribute")
        if name_alone:
            if not before.question or (lacks == "detail" and before.subject):
                return nothing_asked
            asked = before.question
        chances = {
            fact.entry: sure * chance
            for name, sure in subjects.items()
            for fact, chance in _attributes(asked, self.rows[name]).items()
            if chance >= LEAST_CHANCE
        }
        if not chances:
            return nothing_asked if name_alone and not before.of_facts else None
        entries = sorted(chances, key=chances.__getitem__, reverse=True)
        topic = Topic(subject, asked.understood.aspect, asked, of_facts=True)
        return Belief(entries, np.array([*map(chances.get, entries)]), topic)

    def _stays_on(self, topic: Topic, question: Question) -> bool:
        """The turn has no subject, or what sounds like one is a header of the table."""
        span, text = question.understood.subject, question.respelled.text
        headings = (matching_form(fact.heading) for fact in self.rows.get(topic.subject, ()))
        return topic.of_facts and (
            not span or any(span in each and each in text for each in headings)
        )

    def _subjects(self, question: Question) -> dict[str, float]:
        """Within the subject's span first, since a correction also names the wrong one."""
        said = question.understood
        span, heard, respelled = said.subject, question.heard.text, question.respelled.text
        at = respelled.find(span)
        spans = (heard[at : at + len(span)], span) if at >= 0 else (span,)
        wholes = () if said.rejects and span else (heard, respelled)
        found = (self._named(text, text) for text in spans)
        return next(filter(None, (*found, *(self._named(text, span) for text in wholes))), {})

    def _named(self, form: str, span: str) -> dict[str, float]:
        """The longest name in the text. `span` is all the words that seem to be its subject."""
        heard = sounds(form)
        for size in range(min(len(form), LONGEST_NAME), 1, -1):
            for at in range(len(form) - size + 1):
                words = form[at : at + size]
                spelt = self._spelt.get(words)
                if found := {spelt} if spelt else self._sounding.get(tuple(heard[at : at + size])):
                    # 禽流感 holds 流感, and is another disease.
                    rest = span.replace(words, "") if words in span else words
                    same = not re.sub(language_data("facts")["same_subject"], "", rest)
                    return dict.fromkeys(sorted(found), (1 if same else OTHER_DISEASE) / len(found))
        return {}


def _asking(topic: Topic, missing: Missing) -> Belief:
    return Belief([], np.zeros(0), topic, missing=missing)


def _attributes(asked: Question, row: list[Fact]) -> dict[Fact, float]:
    """By the header's own words if they were said, and otherwise by the intent."""
    said = asked.understood
    form = said.aspect if said.rejects else asked.respelled.text
    words = f" {' '.join(sounds(form))} "

    def holds(text: str) -> bool:
        return f" {' '.join(sounds(text))} " in words

    intents, columns = dict(said.intent), [fact.intent for fact in row]
    for absent, stand_in in language_data("facts")["stand_ins"].items():
        if absent not in columns:
            intents[stand_in] += intents.pop(absent)
    # Squared, since the head spreads its doubt over many intents that are no real rivals.
    whole, chances = sum(each**2 for each in intents.values()), {}
    for fact in row:
        if fact.intent:
            chances[fact] = intents[fact.intent] ** 2 / whole / columns.count(fact.intent)
        elif any(holds(fact.heading[at : at + 2]) for at in range(len(fact.heading) - 1)):
            chances[fact] = PART_OF_HEADING
    # 几天出症状 holds a header's word and asks for another column, so a word alone is not enough.
    fitting = [
        f for f in row if not f.intent or chances[f] * columns.count(f.intent) >= LEAST_CHANCE
    ]
    if named := [fact for fact in fitting if holds(fact.heading)]:
        return {max(named, key=lambda fact: len(fact.heading)): HEADING_SAID}
    total = max(sum(chances.values()), 1)
    return {fact: chance / total for fact, chance in chances.items()}
