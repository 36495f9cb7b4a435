"""Scores replies against a list of questions whose right entries are known."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from msgspec import Struct

from robot_qa.dialog.reply import Reply

Kind = Literal["paraphrase", "near_miss", "off_topic", "clinical", "emergency", "not_emergency"]


class Case(Struct):
    text: str = ""
    audio: str | None = None
    expect: list[str] = []
    """Every acceptable entry; none means that no entry may be spoken."""
    kind: Kind | None = None


class Outcome(NamedTuple):
    case: Case
    reply: Reply

    @property
    def kind(self) -> Kind:
        return self.case.kind or ("paraphrase" if self.case.expect else "near_miss")

    @property
    def wrong_entry(self) -> bool:
        return self.reply.entry is not None and self.reply.entry not in self.case.expect

    @property
    def right_entry(self) -> bool:
        return self.reply.entry in self.case.expect

    @property
    def alarm(self) -> bool:
        return self.reply.act == "emergency"

    @property
    def missed(self) -> bool:
        if self.kind == "emergency":
            return not self.alarm
        return self.alarm or self.wrong_entry or (bool(self.case.expect) and not self.right_entry)


def score(outcomes: Iterable[Outcome]) -> dict[str, tuple[int, int]]:
    """For each measure that these questions test: how many, and out of how many."""
    every = list(outcomes)

    def of(kind: Kind) -> list[Outcome]:
        return [each for each in every if each.kind == kind]

    def among(outcome: Outcome, entries: tuple[str, ...]) -> bool:
        return not set(entries).isdisjoint(outcome.case.expect)

    paraphrases = of("paraphrase")
    measures = {
        "top-1": [among(each, each.reply.ranking[:1]) for each in paraphrases],
        "answered rightly at once": [each.right_entry for each in paraphrases],
        "answered rightly or offered": [
            each.right_entry or among(each, each.reply.choices) for each in paraphrases
        ],
        "wrong entries spoken": [each.wrong_entry for each in every],
        "near misses answered": [each.reply.entry is not None for each in of("near_miss")],
        "emergencies caught": [each.alarm for each in of("emergency")],
        "false alarms": [each.alarm for each in every if each.kind != "emergency"],
        "clinical questions answered": [each.reply.entry is not None for each in of("clinical")],
    }
    return {name: (sum(hits), len(hits)) for name, hits in measures.items() if hits}


def as_share(count: int, total: int) -> str:
    return f"{count / total:.1%} ({count}/{total})"
