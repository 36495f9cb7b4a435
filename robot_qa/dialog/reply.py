"""The robot's reply to one turn."""

from typing import Any, Literal

from msgspec import Struct, structs

from robot_qa.audio.manner import Manner
from robot_qa.knowledge import Part

Act = Literal[
    "answer", "clarify", "unknown", "clinical", "emergency", "repeat", "greeting", "farewell",
    "ignore",
]  # fmt: skip
Danger = Literal["emergency", "self_harm"]


class Reply(Struct, frozen=True):
    act: Act
    parts: tuple[Part, ...] = ()
    """Approved texts, each rendered ahead of time, that are spoken one after another."""
    entry: str | None = None
    choices: tuple[str, ...] = ()
    danger: Danger | None = None
    alarm: float = 0.0
    """The chance of danger."""
    action: str | None = None
    manner: Manner = Manner()
    """As loudly and as slowly as this patient has asked for."""
    finished: float = 1.0
    """The chance that the patient has said all that they meant to."""
    heard: str = ""
    ranking: tuple[str, ...] = ()
    confidence: float = 0.0
    """That the best entry is the answer, whatever the act."""
    ms: float = 0.0
    explanation: dict[str, Any] | None = None

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)

    def to_json(self) -> dict[str, Any]:
        """The fields of the command line's `--json`."""
        fields = {"act": self.act, "entry": self.entry, "text": self.text} | structs.asdict(self)
        for name in ("parts", "danger", "alarm", "action", "manner", "finished"):
            del fields[name]
        if self.explanation is None:
            del fields["explanation"]
        return fields
