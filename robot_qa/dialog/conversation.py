"""One patient's talk with the robot."""

import re
import time
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from robot_qa import limits
from robot_qa.config import Config
from robot_qa.dialog.explanation import explain
from robot_qa.dialog.policy import SURE_OF_ACT, Thresholds, choose_act
from robot_qa.dialog.reply import Act, Danger, Reply
from robot_qa.dialog.safety import SafetyCheck
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.selection.encoder import ACTS, softmax
from robot_qa.selection.selector import Selector
from robot_qa.text.language import language_data

SHORTEST_REQUEST = 7  # characters; a longer yes or no carries a question of its own
LONGEST_DIRECTIONS = 80  # characters; an emergency instruction must stay short


class Conversation:
    def __init__(self, knowledge: Knowledge, config: Config) -> None:
        self.selector = Selector(knowledge, config.cache)
        self.safety = SafetyCheck(self.selector, config.safety)
        self._thresholds = Thresholds(**self.selector.calibration["thresholds"])
        self._phrases = config.fixed_phrases()
        self._directions_are_ours = "emergency" not in config.phrases
        self.forget()

    def forget(self) -> None:
        """The next turn is another patient's."""
        self._offered: list[Entry] = []
        self._last: Reply | None = None

    def respond(self, text: str, explained: bool = False) -> Reply:
        limits.refuse_long(text)
        started = time.perf_counter()
        question = self.selector.read(text)
        if not question.form:
            return Reply("ignore", heard=text)
        risk = self.safety.assess(question)
        selection = self.selector.select(question)
        acts, ranked = softmax(question.respelled.act), selection.evidence.entries
        act, count = choose_act(risk, acts, selection.probabilities, self._thresholds)
        entries = ranked[:count]
        if act not in ("emergency", "clinical", "answer") and self._offered:
            act, entries = self._take_choice(question.respelled.text, acts) or (act, entries)
        reply = self._word(act, entries, risk.kind)
        if act == "farewell":
            self.forget()
        elif act not in ("ignore", "repeat"):
            self._offered, self._last = entries if act == "clarify" else [], reply
        return replace(
            reply,
            heard=text,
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

    def _take_choice(self, form: str, acts: np.ndarray) -> tuple[Act, list[Entry]] | None:
        """A short reply to the choices just offered."""
        if acts[ACTS.index("reject")] >= SURE_OF_ACT and len(form) < SHORTEST_REQUEST:
            return "clarify", []
        words = language_data("dialog")
        choice = re.fullmatch(words["choice"], form)
        if choice and (place := words["places"][choice[1]]) < len(self._offered):
            return "answer", [self._offered[place]]
        if acts[ACTS.index("confirm")] >= SURE_OF_ACT and len(form) < SHORTEST_REQUEST:
            # A yes to several choices picks none of them, so the likeliest is checked alone.
            return ("answer" if len(self._offered) == 1 else "clarify"), self._offered[:1]
        return None

    def _word(self, act: Act, entries: list[Entry], danger: Danger) -> Reply:
        phrases = self._phrases
        match act:
            case "answer":
                return Reply(act, (entries[0].answer,), entries[0].id)
            case "clarify" if entries:
                parts = [text for each in entries for text in (phrases["or_else"], each.question)]
                parts[0] = phrases["did_you_mean"]
                return Reply(act, tuple(parts), choices=tuple(each.id for each in entries))
            case "clarify":
                return Reply(act, (phrases["ask_again"],))
            case "emergency":
                room = self.emergency_room if danger == "emergency" else None
                return Reply(
                    act, (phrases[danger], *([room.answer] if room else [])), danger=danger
                )
            case "repeat" if self._last:
                return Reply(act, self._last.parts, self._last.entry)
            case "repeat":
                return Reply("greeting", (phrases["greeting"],))
            case "ignore":
                return Reply(act)
        return Reply(act, (phrases[act],))
