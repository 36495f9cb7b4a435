"""Paper 4's state tracking: a turn and the memory of the talk become a belief."""

import re

import numpy as np

from robot_qa.dialog.context import LONGEST_FOLLOW_UP, WHOLE, gather_clues, mode_of
from robot_qa.dialog.facts import FactFinder
from robot_qa.dialog.state import Belief, Memory, Topic
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.policy import WORTH_OFFERING
from robot_qa.selection.selector import Question, Selection, Selector
from robot_qa.selection.understanding import likeliest
from robot_qa.text.language import language_data

POSSIBLY_WHOLE, UNLIKELY, SURE = 0.1, 0.3, 0.95  # chances


class Tracker:
    def __init__(self, knowledge: Knowledge, selector: Selector, floor: float) -> None:
        self._selector, self._floor, self.facts = selector, floor, FactFinder(knowledge.facts)

    def track(self, question: Question, memory: Memory) -> Belief:
        if self._selector.is_verbatim(question):
            return self._alone(question, memory)
        if not (fact := self.facts.find(question, memory.topic)):
            return self._of_entries(question, memory)
        kept = [at for at, each in enumerate(fact.entries) if each.id not in memory.barred]
        entries = [fact.entries[at] for at in kept]
        fact = fact._replace(entries=entries, probabilities=fact.probabilities[kept])
        if likeliest(question.understood.domain) == "disease":
            return fact
        # A service can be named after a disease, as its vaccine or its clinic is.
        entry = self._of_entries(question, memory)
        fact_wins = fact.best > entry.best or (fact.missing and entry.best < WORTH_OFFERING)
        return fact if fact_wins and entry.best < self._floor else entry

    def answered(self, topic: Topic, entry: Entry) -> Topic:
        if topic.of_facts:
            return topic._replace(subject=self.facts.subjects[entry.id], entry=None)
        written = self._selector.understand(entry)
        subject, aspect = topic.subject or written.subject, topic.aspect or written.aspect
        return topic._replace(subject=subject, aspect=aspect, entry=entry)

    def _of_entries(self, question: Question, memory: Memory) -> Belief:
        said, selector = question.understood, self._selector
        whole, mode = said.lacks["nothing"], mode_of(question, memory)
        asks = likeliest(said.act) in ("request", "inform", "reject") or whole < WHOLE
        if not (mode and asks and selector.entries):
            return self._alone(question, memory)
        # What would be answered when asked first is answered in the same way after any talk.
        possibly_whole = whole >= POSSIBLY_WHOLE or len(question.form) > LONGEST_FOLLOW_UP
        alone = self._alone(question, memory) if possibly_whole else None
        if alone and alone.best >= (self._floor if whole >= WHOLE else SURE):
            return alone
        topic, evidence, talk = gather_clues(mode, question, memory, selector)
        in_talk = _belief(selector.weigh(evidence, talk), topic)._replace(follow_up=whole < WHOLE)
        if alone is None:
            return in_talk
        if whole < WHOLE:
            return alone if alone.best > max(in_talk.best, self._floor) else in_talk
        agree = alone.best < UNLIKELY or alone.entries[:1] == in_talk.entries[:1]
        return in_talk if agree and in_talk.best >= self._floor else alone

    def _alone(self, question: Question, memory: Memory) -> Belief:
        lean = np.zeros(len(self._selector.entries))
        lean[self._selector.places(memory.barred)] = -np.inf
        belief = _belief(self._selector.select(question, lean), own_topic(question))
        bare = re.sub(language_data("dialog")["opening"], "", question.respelled.text)
        if bare != question.respelled.text and UNLIKELY < belief.best < self._floor:
            # A long way into a short question waters it down. Safety has read all of it.
            plain = self._selector.read_respelled(bare)
            belief = _belief(self._selector.select(plain, lean), own_topic(plain))
        if question.understood.lacks["subject"] >= SURE and belief.best < WORTH_OFFERING:
            return belief._replace(topic=belief.topic._replace(subject=""), missing="subject")
        return belief


def own_topic(question: Question) -> Topic:
    said = question.understood
    rest = question.respelled.text.replace(said.aspect, "")
    return Topic(said.subject or rest, said.aspect, question)


def _belief(selection: Selection, topic: Topic) -> Belief:
    return Belief(selection.evidence.entries, selection.probabilities, topic, selection)
