"""The hospital's knowledge, as the rest of the robot sees it."""

from msgspec import Struct


class Recording(Struct, frozen=True):
    path: str
    sha256: str


class Part(Struct, frozen=True):
    """An approved text, and how staff want it to sound."""

    text: str
    reading: str = ""
    """Spoken in the text's place."""
    recording: Recording | None = None


class Entry(Struct, frozen=True):
    """One approved answer."""

    id: str
    question: str
    answer: str
    category: str = ""
    phrasings: tuple[str, ...] = ()
    """Other ways to ask the question."""
    reading: str = ""
    recording: Recording | None = None
    action: str = ""
    """For the robot's own programs, such as where to lead the patient."""

    @property
    def part(self) -> Part:
        return Part(self.answer, self.reading, self.recording)


class Knowledge(Struct):
    entries: list[Entry] = []
    background: list[str] = []
    """Lines of `knowledge.txt`: they help matching, and are never spoken."""
    tables: dict[str, int] = {}
    """The number of entries that each table gave."""
    skipped: list[str] = []
    """What was left out, each with its reason."""

    def texts(self) -> list[str]:
        """All that a question is matched against."""
        own = [text for e in self.entries for text in (e.question, *e.phrasings, e.answer)]
        return own + self.background

    def speakable(self) -> list[Part]:
        """Answers, then the questions that the robot reads out when it asks back."""
        questions = [Part(entry.question) for entry in self.entries]
        return list(dict.fromkeys([entry.part for entry in self.entries] + questions))
