"""One patient's talk with the robot."""

import re
import time
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from robot_qa import limits
from robot_qa.config import Config
from robot_qa.dialog.explanation import explain
from robot_qa.dialog.policy import SURE_OF_ACT, Thresholds, choose_act
from robot_qa.dialog.reply import Act, Danger, Reply
from robot_qa.dialog.safety import SafetyCheck
from robot_qa.knowledge import Entry, Knowledge, Part
from robot_qa.selection.encoder import ACTS, softmax
from robot_qa.selection.models import Models
from robot_qa.selection.selector import Question, Selector
from robot_qa.text.language import language_data

SHORTEST_REQUEST = 7  # characters; a longer yes or no carries a question of its own
LONGEST_DIRECTIONS = 80  # characters; an emergency instruction must stay short


class Memory(NamedTuple):
    """What one turn leaves for the next."""

    offered: Sequence[Entry] = ()
    last: Reply | None = None


class Conversation:
    def __init__(self, knowledge: Knowledge, config: Config, models: Models | None = None) -> None:
        models = models or Models(config.models.provider)
        self.selector = Selector(knowledge, config.cache, models)
        self.safety = SafetyCheck(self.selector, config.safety)
        self._thresholds = Thresholds(**models.calibration["thresholds"])
        self._phrases = {name: Part(text) for name, text in config.fixed_phrases().items()}
        self._directions_are_ours = "emergency" not in config.phrases
        self.forget()

    def forget(self) -> None:
        """The next turn is another patient's."""
        self.memory = Memory()

    def respond(self, text: str, explained: bool = False) -> Reply:
        limits.refuse_long(text)
        started = time.perf_counter()
        question = self.selector.read(text)
        if not question.form:
            return Reply("ignore", heard=text)
        risk = self.safety.assess(question)
        selection = self.selector.select(question)
        acts, ranked = question.acts, selection.evidence.entries
        act, count = choose_act(risk, acts, selection.probabilities, self._thresholds)
        entries = ranked[:count]
        if act not in ("emergency", "clinical", "answer") and self.memory.offered:
            act, entries = self._take_choice(question.respelled.text, acts) or (act, entries)
        reply = self._word(act, entries, risk.kind)
        if act == "farewell":
            self.forget()
        elif act not in ("ignore", "repeat"):
            self.memory = Memory(entries if act == "clarify" else (), reply)
        return replace(
            reply,
            heard=text,
            finished=self._finished(question),
            ranking=tuple(entry.id for entry in ranked[:5]),
            confidence=round(float(selection.probabilities.max(initial=0)), 3),
            ms=round((time.perf_counter() - started) * 1000, 1),
            explanation=explain(question, risk, selection) if explained else None,
        )

    @cached_property
    def emergency_room(self) -> Entry | None:
        """The entry that says where it is, if there plainly is one."""
        wanted = language_data("dialog")["emergency_room"]
        selection = self.selector.select(self.selector.read(wanted["question"]))
        if selection.probabilities.max(initial=0) < self._thresholds.answer:
            return None
        entry = selection.evidence.entries[0]
        fits = wanted["word"] in entry.question and len(entry.answer) <= LONGEST_DIRECTIONS
        return entry if fits and self._directions_are_ours else None

    def _finished(self, question: Question) -> float:
        if re.search(language_data("dialog")["unfinished"], question.respelled.text):
            return 0
        return float(softmax(self.selector.models.ending.logits(question.respelled))[1])

    def _take_choice(self, form: str, acts: np.ndarray) -> tuple[Act, list[Entry]] | None:
        """A short reply to the choices just offered."""
        if acts[ACTS.index("reject")] >= SURE_OF_ACT and len(form) < SHORTEST_REQUEST:
            return "clarify", []
        words, offered = language_data("dialog"), self.memory.offered
        choice = re.fullmatch(words["choice"], form)
        if choice and (place := words["places"][choice[1]]) < len(offered):
            return "answer", [offered[place]]
        if acts[ACTS.index("confirm")] >= SURE_OF_ACT and len(form) < SHORTEST_REQUEST:
            # A yes to several choices picks none of them, so the likeliest is checked alone.
            return ("answer" if len(offered) == 1 else "clarify"), [offered[0]]
        return None

    def _word(self, act: Act, entries: list[Entry], danger: Danger) -> Reply:
        phrases, last = self._phrases, self.memory.last
        match act:
            case "answer":
                return Reply(
                    act, (entries[0].part,), entries[0].id, action=entries[0].action or None
                )
            case "clarify" if entries:
                parts = [p for each in entries for p in (phrases["or_else"], Part(each.question))]
                parts[0] = phrases["did_you_mean"]
                return Reply(act, tuple(parts), choices=tuple(each.id for each in entries))
            case "clarify":
                return Reply(act, (phrases["ask_again"],))
            case "emergency":
                room = self.emergency_room if danger == "emergency" else None
                return Reply(act, (phrases[danger], *([room.part] if room else [])), danger=danger)
            case "repeat" if last:
                return Reply(act, last.parts, last.entry)
            case "repeat":
                return Reply("greeting", (phrases["greeting"],))
            case "ignore":
                return Reply(act)
        return Reply(act, (phrases[act],))
