"""The recogniser's real mistakes, and new ones like them for training."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable

from rapidfuzz.distance import Levenshtein

from export import ROOT, read_lines
from robot_qa.text.normalize import matching_form
from robot_qa.text.syllables import blurred, syllables

HEARD_CORPUS = ROOT / "corpus" / "heard.jsonl"


def aligned_characters() -> list[tuple[str, str, str, str]]:
    """(said, its syllable, heard, its syllable) for each character of the transcribed corpus."""
    aligned = []
    for line in read_lines(HEARD_CORPUS):
        said, heard = matching_form(line["text"]), matching_form(line["heard"])
        said_sounds, heard_sounds = syllables(said), syllables(heard)
        for step in Levenshtein.opcodes(said_sounds, heard_sounds):
            if step.tag in ("equal", "replace"):
                places = enumerate(range(step.dest_start, step.dest_end), step.src_start)
                aligned += [(said[i], said_sounds[i], heard[j], heard_sounds[j]) for i, j in places]
    return aligned


class Mishearing:
    def __init__(self, texts: Iterable[str], chance: random.Random) -> None:
        self._chance = chance
        self._for_character: dict[str, list[str]] = defaultdict(list)
        self._for_sound: dict[str, list[str]] = defaultdict(list)
        for said, said_sound, heard, heard_sound in aligned_characters():
            if said != heard:
                self._for_character[said].append(heard)
                self._for_sound[said_sound].append(heard_sound)
        self._spellings: dict[str, list[str]] = defaultdict(list)
        self._accented: dict[str, list[str]] = defaultdict(list)
        for character, count in sorted(Counter("".join(texts)).items()):
            sound, copies = syllables(character)[0], [character] * round(count**0.5)
            self._spellings[sound] += copies
            self._accented[blurred(sound)] += copies

    def mishear(self, text: str, rate: float) -> str:
        """The same length, with about `rate` of the characters as they might be heard."""
        return "".join(
            # Characters that the recogniser has got wrong before go wrong more often.
            self._substitute(character, sound)
            if self._chance.random() < rate * (1.2 if character in self._for_character else 0.8)
            else character
            for character, sound in zip(text, syllables(text), strict=True)
        )

    def _substitute(self, character: str, sound: str) -> str:
        choose, roll = self._chance.choice, self._chance.random
        seen = self._for_character.get(character, [])
        if roll() < len(seen) / (len(seen) + 3):
            return choose(seen)
        if roll() < 0.25:
            return choose(self._accented.get(blurred(sound), [character]))
        heard_sound = choose([sound, sound, *self._for_sound.get(sound, [])])
        return choose(self._spellings.get(heard_sound, [character]))
