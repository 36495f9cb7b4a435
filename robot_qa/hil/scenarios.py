"""Scenario files."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from robot_qa.config import Section, read_toml
from robot_qa.dialog.reply import Act

STANDARD = Path(__file__).with_name("standard.toml")


class Turn(Section, frozen=True):
    say: str = ""
    """Spoken in the robot's own voice."""
    audio: Path | None = None
    act: Act | None = None
    """`ignore` expects silence."""
    entry: str | None = None
    words: str = ""
    """What the recording of the reply must hold, by sound. The default is all of its text."""
    within_s: Annotated[float, Meta(gt=0)] = 2.0

    def __post_init__(self) -> None:
        if bool(self.say) == bool(self.audio):
            raise ValueError("Give either `say` or `audio`")


class Scenario(Section, frozen=True):
    name: str
    turns: Annotated[list[Turn], Meta(min_length=1)]


class ScenarioFile(Section, frozen=True):
    scenario: Annotated[list[Scenario], Meta(min_length=1)]
    format: Annotated[int, Meta(ge=1, le=1)] = 1


def read_scenarios(path: Path) -> list[Scenario]:
    return read_toml(path, ScenarioFile).scenario
