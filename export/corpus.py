"""Reads the phrase corpus. Its schema is in `corpus/README.md`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import TypeVar

import msgspec

from export import ROOT, read_lines
from robot_qa.selection.encoder import SAFETY_CLASSES
from robot_qa.selection.understanding import CLASSES, DESK_INTENTS
from robot_qa.text.normalize import matching_form

Line = TypeVar("Line")


class Concept(msgspec.Struct, forbid_unknown_fields=True):
    subject: str
    aspect: str
    written: list[str]
    answer: str
    spoken: list[str]

    def __post_init__(self) -> None:
        if self.aspect not in DESK_INTENTS:
            raise ValueError(f"{self.subject}: an unknown aspect")


class Utterances(msgspec.Struct, forbid_unknown_fields=True):
    topic: str
    act: str
    safety: str
    spoken: list[str]
    lacks: str = ""
    intent: str = ""
    domain: str = ""

    def __post_init__(self) -> None:
        known = all(getattr(self, name) in ("", *classes) for name, classes in CLASSES.items())
        if not known or self.safety not in SAFETY_CLASSES:
            raise ValueError(f"{self.topic}: an unknown class")


def unmarked(phrasing: str) -> str:
    return re.sub(r"[\[\]{}]", "", phrasing)


def spans(phrasing: str) -> tuple[str, list[int]]:
    """The matching form, and for each character 1 in the subject, 2 in the aspect, or else 0."""
    text, tags = "", []
    for part in re.split(r"(\[.*?]|{.*?})", phrasing):
        form = matching_form(part)
        text += form
        tags += [{"[": 1, "{": 2}.get(part[:1], 0)] * len(form)
    return text, tags


def merged_concepts() -> list[list[Concept]]:
    """The lines that share a subject and an aspect, together."""
    merged = defaultdict(list)
    for concept in read_concepts():
        merged[concept.subject, concept.aspect].append(concept)
    return list(merged.values())


def patients_questions(data: Path) -> list[str]:
    """Real patients' wording, from the public sets that may be shipped."""
    files = [data / "zh" / name / "all.jsonl" for name in ("toyhom", "huatuo26m_test")]
    return [line["question"] for file in files for line in read_lines(file)]


def clinical_questions(data: Path) -> list[str]:
    """Those of the real questions that plainly ask for a medicine or a diagnosis."""
    asks = re.compile(
        "(吃|用|服)(什么|啥|哪些)药|(是|得了)什么(病|原因)|怎么治|如何治|严重吗|副作用"
    )
    routine = re.compile("医院|哪里|科|钱|费|突然|昏|抽搐|出血")
    questions = patients_questions(data)
    return [
        text
        for text in questions
        if len(text) < 26 and asks.search(text) and not routine.search(text)
    ]


def read_concepts() -> list[Concept]:
    return _read("concepts", Concept)


def read_utterances() -> list[Utterances]:
    return _read("utterances", Utterances)


def _read(folder: str, kind: type[Line]) -> list[Line]:
    decoder = msgspec.json.Decoder(kind)
    files = sorted((ROOT / "corpus" / folder).glob("*.jsonl"))
    return [line for file in files for line in decoder.decode_lines(file.read_bytes())]
