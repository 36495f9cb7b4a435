"""Paper 4's understanding: domain, intent, dialog act and slots, from one head on the encoder."""

from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_qa.config import Provider
from robot_qa.selection.encoder import ACTS
from robot_qa.sessions import open_session
from robot_qa.text.words import segmenter

DOMAINS = ("desk", "disease", "patient", "other")
"""The hospital's services, a disease in general, somebody's own case, and anything else."""
DESK_INTENTS = (
    "where", "when", "price", "how", "can", "need", "prepare", "result", "what", "which_department"
)  # fmt: skip
DISEASE_INTENTS = (
    "symptoms", "pathogen", "transmission", "incubation", "precautions", "vaccine", "isolation",
    "susceptible", "season", "tests", "diet", "treatment", "other_fact",
)  # fmt: skip
INTENTS = (*DESK_INTENTS, *DISEASE_INTENTS, "again", "louder", "quieter", "slower")
LACKS = ("nothing", "subject", "aspect", "detail")
"""A follow-up lacks a subject or an aspect. A vague opening, such as 我要拿药, lacks detail."""
CLASSES = {"domain": DOMAINS, "intent": INTENTS, "act": ACTS, "lacks": LACKS}
SLOTS = "oSsAa"
"""BIO labels: outside, then the beginning and the inside of a subject, and of an aspect."""
Chances = dict[str, float]


class Understanding(NamedTuple):
    domain: Chances
    intent: Chances
    act: Chances
    lacks: Chances
    """What the words leave to the talk before them."""
    subject: str
    """The words that name what is asked about, such as 胃镜."""
    aspect: str
    """The words that say what is asked about it, such as 多少钱."""
    in_subject: list[bool]
    in_aspect: list[bool]
    """For each character."""

    @property
    def rejects(self) -> bool:
        return self.act["reject"] >= 0.5


class UnderstandingHead:
    def __init__(self, models: Path, provider: Provider = "cpu") -> None:
        self._session = open_session(models / "understanding.onnx", provider, threads=1)
        self._segmenter = segmenter(models / "words.txt")

    def read(self, form: str, tokens: np.ndarray, brief_states: np.ndarray) -> Understanding:
        inputs = {"tokens": tokens[None], "states": brief_states[None]}
        *outputs, slots = self._session.run([*CLASSES, "slots"], inputs)
        domain, intent, act, lacks = (
            dict(zip(names, chances[0].tolist(), strict=True))
            for names, chances in zip(CLASSES.values(), outputs, strict=True)
        )
        # A word is in a slot whole or not at all.
        by_slot, labels = np.add.reduceat(slots[0, 1:-1], [0, 1, 3], axis=1), []
        for _, start, end in self._segmenter.tokenize(form, HMM=False):
            labels += [int(by_slot[start:end].sum(axis=0).argmax())] * (end - start)
        in_subject, in_aspect = ([label == slot for label in labels] for slot in (1, 2))
        subject, aspect = ("".join(compress(form, each)) for each in (in_subject, in_aspect))
        return Understanding(domain, intent, act, lacks, subject, aspect, in_subject, in_aspect)


def likeliest(chances: Chances) -> str:
    return max(chances, key=chances.__getitem__)
