"""Characters and syllables as the numbers that the models take."""

import json
from pathlib import Path

import numpy as np

from robot_qa.text.syllables import syllables

UNKNOWN, START, END = 0, 1, 2
RESERVED = 3


class Vocabulary:
    def __init__(self, characters: str, sounds: list[str]) -> None:
        self.characters, self.sounds = characters, sounds
        self.character_ids = {each: index for index, each in enumerate(characters, RESERVED)}
        self.sound_ids = {each: index for index, each in enumerate(sounds, RESERVED)}

    @classmethod
    def load(cls, path: Path) -> "Vocabulary":
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        fields = {"characters": self.characters, "sounds": self.sounds}
        path.write_text(json.dumps(fields, ensure_ascii=False), "utf-8")

    def tokens(self, text: str) -> np.ndarray:
        """A (character, syllable) row for each character of a matching form, between two marks."""
        rows = [
            (self.character_ids.get(character, UNKNOWN), self.sound_ids.get(sound, UNKNOWN))
            for character, sound in zip(text, syllables(text), strict=True)
        ]
        return np.array([(START, START), *rows, (END, END)])
