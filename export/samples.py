"""The judge's features for every question and turn of a fitting hospital, with labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from export import WORK, read_lines
from export.mishearing import Mishearing
from robot_qa.config import SafetySettings
from robot_qa.dialog.context import WHOLE, gather_clues, mode_of
from robot_qa.dialog.safety import Risk, SafetyCheck
from robot_qa.dialog.state import Memory
from robot_qa.dialog.tracking import Tracker, own_topic
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.selection.models import Models
from robot_qa.selection.selector import CANDIDATES, Evidence, Selector, judged_features
from robot_qa.text.normalize import matching_form

SPARE = 3  # candidates more than the robot uses, so that the right ones can be removed
MISHEARD = 0.12  # of the characters, when a talk is gone through a second time
WEIGHTS = {"education": 4}  # It alone stands for subjects that the corpus lacks.
ASKING = {"answer": "paraphrase", "clarify": "ambiguous", "unknown": "near_miss"}


class Sample(NamedTuple):
    kind: str
    source: str
    """`typed` or `heard` for a single question; `talk` or `misheard talk` for a turn."""
    evidence: Evidence
    right: np.ndarray
    risk: Risk = Risk(0, 0, 0)
    talk: np.ndarray | None = None
    removable: bool = True
    weight: float = 1

    def shown(self, remove_right: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The features and the labels, for as many candidates as the robot has."""
        kept = np.flatnonzero(~(self.right & remove_right))[:CANDIDATES]
        evidence = self.evidence._replace(scores=self.evidence.scores[kept])
        talk = None if self.talk is None else self.talk[kept]
        return judged_features(evidence, talk), self.right[kept]


def gather_samples(hospital: Path, models: Models, mishearing: Mishearing) -> list[Sample]:
    knowledge = load_knowledge([hospital])
    selector = Selector(knowledge, WORK / "cache", models)
    safety, samples = SafetyCheck(selector, SafetySettings()), []
    for line in (
        each for name in ("questions", "plain", "heard") for each in _lines(hospital, name)
    ):
        question = selector.read(line.get("heard", line["text"]))
        evidence = selector.gather(question, CANDIDATES + SPARE)
        source, right = "heard" if "heard" in line else "typed", _right(evidence, line)
        samples.append(Sample(line["kind"], source, evidence, right, safety.assess(question)))
    tracker = Tracker(knowledge, selector, 1)
    for talk in _lines(hospital, "dialogs"):
        turns = [turn for turn in talk["turns"] if turn["act"] in ASKING]
        misheard = [
            t | {"text": mishearing.mishear(matching_form(t["text"]), MISHEARD)} for t in turns
        ]
        samples += _of_talk(turns, "talk", selector, tracker)
        samples += _of_talk(misheard, "misheard talk", selector, tracker)
    return [each._replace(weight=WEIGHTS.get(hospital.name, 1)) for each in samples]


def _of_talk(
    turns: list[dict[str, Any]], source: str, selector: Selector, tracker: Tracker
) -> Iterator[Sample]:
    """Every turn follows a robot that has been right so far."""
    memory = Memory()
    for turn in turns:
        question, kind = selector.read(turn["text"]), ASKING[turn["act"]]
        said, before, topic = question.understood, memory.topic.entry, own_topic(question)
        if said.rejects and before:
            memory = memory._replace(rejected=memory.rejected | {before.id})
        mode, found_alone = mode_of(question, memory), False
        if not mode or said.lacks["nothing"] >= WHOLE:
            evidence = selector.gather(question, CANDIDATES + SPARE)
            right = _right(evidence, turn)
            found_alone = bool(right[0])
            if not mode or found_alone:
                yield Sample(kind, source, evidence, right)
        if mode:
            carried, evidence, talk = gather_clues(
                mode, question, memory, selector, CANDIDATES + SPARE
            )
            named = any(each and each.id in turn["expect"] for each in (*memory.offered, before))
            yield Sample(
                kind, source, evidence, _right(evidence, turn), talk=talk, removable=not named
            )
            topic = topic if found_alone else carried
        ranking = [each.id for each in evidence.entries if each.id in turn["expect"]]
        chosen = tuple(selector.entries[at] for at in selector.places(ranking or turn["expect"]))
        if turn["act"] == "answer":
            topic, chosen = tracker.answered(topic, chosen[0]), ()
        memory = Memory(topic, chosen[:3], rejected=memory.rejected)


def _lines(hospital: Path, name: str) -> list[dict[str, Any]]:
    return read_lines(file) if (file := hospital / f"{name}.jsonl").exists() else []


def _right(evidence: Evidence, line: dict[str, Any]) -> np.ndarray:
    return np.array([entry.id in line["expect"] for entry in evidence.entries])
