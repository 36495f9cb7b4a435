"""Puts a decision into approved words."""

from datetime import datetime

from robot_qa.config import Config
from robot_qa.dialog.deciding import Decision
from robot_qa.dialog.reply import Danger, Reply
from robot_qa.dialog.state import Belief, Memory
from robot_qa.knowledge import Entry, Fact, Part
from robot_qa.opening_hours import is_open

EXAMPLE_ATTRIBUTES = 4


class Wording:
    def __init__(self, config: Config, fact_rows: dict[str, list[Fact]]) -> None:
        self._phrases = {name: Part(text) for name, text in config.fixed_phrases().items()}
        self._desk_hours, self._fact_rows = config.dialog.desk_hours, fact_rows

    def instruction(self, danger: Danger, emergency_room: Entry | None) -> Reply:
        directions = [emergency_room.part] if emergency_room and danger == "emergency" else []
        return Reply("emergency", (self._phrases[danger], *directions), danger=danger)

    def reply(self, decision: Decision, belief: Belief, memory: Memory) -> Reply:
        act, entries, phrases, last = decision.act, decision.entries, self._phrases, memory.last
        match act:
            case "answer":
                [entry] = entries
                return Reply(act, (entry.part,), entry.id, action=entry.action or None)
            case "clarify" if entries:
                parts = [p for each in entries for p in (phrases["or_else"], Part(each.question))]
                parts[0] = phrases["did_you_mean"]
                return Reply(act, tuple(parts), choices=tuple(each.id for each in entries))
            case "clarify":
                return Reply(act, self._request(decision, belief, memory))
            case "unknown" if not is_open(self._desk_hours, datetime.now()):
                return Reply(act, (phrases["desk_closed"],))
            case "unknown" if decision.gives_up:
                return Reply(act, (phrases["hand_over"],))
            case "repeat" if last:
                return Reply(act, last.parts, last.entry)
            case "repeat":
                return Reply("greeting", (phrases["greeting"],))
            case "ignore":
                return Reply(act)
        return Reply(act, (phrases[act],))

    def _request(self, decision: Decision, belief: Belief, memory: Memory) -> tuple[Part, ...]:
        """An open question, for what is missing if that is known."""
        topic, missing = belief.topic, belief.missing
        if not decision.on_topic:  # a plain no
            topic = memory.topic
            missing = "attribute" if topic.of_facts and topic.subject else None
        if missing == "attribute":
            row = self._fact_rows[topic.subject]
            examples = [each for each in row if each.entry.id not in memory.rejected]
            headings = (each.heading_part for each in examples[:EXAMPLE_ATTRIBUTES])
            return self._phrases["which_attribute"], *headings
        return (self._phrases[f"which_{missing}" if missing else "ask_again"],)
