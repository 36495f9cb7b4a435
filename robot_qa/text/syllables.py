"""How text sounds, for matching: one toneless syllable a character."""

import re
from functools import cache

from pypinyin import lazy_pinyin

from robot_qa.text.language import language_data
from robot_qa.text.normalize import matching_form


def syllables(text: str) -> list[str]:
    """For text in its matching form. A Latin letter gets the syllable that it is heard as."""
    letters = language_data("recognition")["letters"]
    sounds = zip(text, lazy_pinyin(text, errors=list), strict=True)  # type: ignore[arg-type]
    said = [letters.get(character, sound) for character, sound in sounds]
    for at, reading in surname_readings(text).items():
        said[at] = reading[:-1]
    return said


def sounds(text: str) -> list[str]:
    """For any text, as it sounds in any accent."""
    return [*map(blurred, syllables(matching_form(text)))]


def surname_readings(text: str) -> dict[int, str]:
    """Toned syllables, by their place in the text."""
    readings = language_data("readings")
    found = re.finditer(readings["surname"], text)
    return {match.start(): readings["surnames"][match[0]] for match in found}


@cache
def blurred(syllable: str) -> str:
    """One spelling for syllables that accents merge, such as zh/z, n/l, an/ang and f/h."""
    accents = language_data("recognition")
    for initial, merged in accents["initials"].items():
        if syllable.startswith(initial):
            syllable = merged + syllable.removeprefix(initial)
            break
    for final, merged in accents["finals"].items():
        if syllable.endswith(final):
            return syllable.removesuffix(final) + str(merged)
    return syllable
