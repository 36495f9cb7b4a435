"""The hospital's knowledge, as the rest of the robot sees it."""

from msgspec import Struct

from robot_qa.text.language import language_data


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


class Fact(Struct, frozen=True):
    """One cell of a fact table."""

    subject: str
    attribute: str
    """The column's header."""
    text: str
    aliases: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.subject, *self.aliases

    @property
    def intent(self) -> str | None:
        """What a patient asks for, if this is a column that the robot knows."""
        known: dict[str, list[str]] = language_data("facts")["intents"]
        header = self.attribute.lower()
        return next((name for name in known if any(word in header for word in known[name])), None)

    @property
    def heading(self) -> str:
        """The attribute, as it is spoken."""
        in_english = self.attribute.isascii() and self.intent
        return language_data("facts")["intents"][self.intent][0] if in_english else self.attribute

    @property
    def heading_part(self) -> Part:
        """As one of a list."""
        return Part(language_data("facts")["listed"].format(attribute=self.heading))

    @property
    def entry(self) -> Entry:
        """It names the subject, so that a patient who was misheard can tell."""
        wording = language_data("facts")
        question = wording["question"].format(subject=self.subject, attribute=self.heading)
        answer = wording["answer"].format(question=question, text=self.text)
        whole = self.text.startswith(self.subject)
        return Entry(f"{self.subject}/{self.attribute}", question, self.text if whole else answer)


class Knowledge(Struct):
    entries: list[Entry] = []
    background: list[str] = []
    """Lines of `knowledge.txt`: they help matching, and are never spoken."""
    facts: list[Fact] = []
    tables: dict[str, int] = {}
    """The number of entries or facts that each table gave."""
    skipped: list[str] = []
    """What was left out, each with its reason."""

    def texts(self) -> list[str]:
        """All that a question is matched against."""
        own = [text for e in self.entries for text in (e.question, *e.phrasings, e.answer)]
        names = [text for each in self.facts for text in (*each.names, each.heading)]
        return own + self.background + list(dict.fromkeys(names))

    def answers(self) -> list[Entry]:
        return [*self.entries, *(fact.entry for fact in self.facts)]

    def speakable(self) -> list[Part]:
        """Answers, then the questions that the robot reads out when it asks back."""
        answers = self.answers()
        asked = [*(Part(e.question) for e in answers), *(each.heading_part for each in self.facts)]
        return list(dict.fromkeys([*(each.part for each in answers), *asked]))
