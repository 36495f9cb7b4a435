"""The hospital's knowledge, as the rest of the robot sees it."""

from msgspec import Struct


class Entry(Struct, frozen=True):
    """One approved answer."""

    id: str
    question: str
    answer: str
    category: str = ""
    phrasings: tuple[str, ...] = ()
    """Other ways to ask the question."""


class Knowledge(Struct):
    entries: list[Entry] = []
    background: list[str] = []
    """Lines of `knowledge.txt`: they help matching, and are never spoken."""
    tables: dict[str, int] = {}
    """The number of entries that each table gave."""
    skipped: list[str] = []
    """What was left out, each with its reason."""

    def speakable(self) -> list[str]:
        """Answers, then the questions that the robot reads out when it asks back."""
        texts = [entry.answer for entry in self.entries] + [
            entry.question for entry in self.entries
        ]
        return list(dict.fromkeys(texts))
