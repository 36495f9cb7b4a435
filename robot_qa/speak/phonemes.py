"""Mandarin in the phonemes that Kokoro 1.0 was trained on."""

import re

from pypinyin import Style, lazy_pinyin

from robot_qa.text.language import language_data
from robot_qa.text.normalize import HAN
from robot_qa.text.syllables import surname_readings
from robot_qa.text.words import segmenter

from misaki.zh import ZHG2P  # isort: skip  (it imports jieba, which `words` has imported quietly)

PAUSES = dict.fromkeys("，、,:：(（)）-—", ",") | dict.fromkeys("。.;；!！", ".")
PAUSES |= dict.fromkeys("?？", "?")


def pinyin(run: str) -> list[str]:
    """One toned syllable for each character of an all-Chinese run."""
    words = segmenter().lcut(run)
    syllables = lazy_pinyin(words, Style.TONE3, list, neutral_tone_with_five=True)  # type: ignore[arg-type]
    overrides = language_data("readings")["pinyin"]
    for match in re.finditer("|".join(sorted(overrides, key=len, reverse=True)), run):
        syllables[match.start() : match.end()] = overrides[match[0]].split()
    for at, reading in surname_readings(run).items():
        syllables[at] = reading
    return syllables


def phonemes(spoken: str) -> str:
    """For text in its spoken form. Latin letters are read by name."""
    letters = language_data("readings")["letters"]
    said = ""
    for token in re.findall(f"[{HAN}]+|.", spoken):
        if re.match(f"[{HAN}]", token):
            syllables = iter(pinyin(token))
            for word in segmenter().lcut(token):
                said += " " + "".join(_ipa(next(syllables)) for _ in word)
        elif token.lower() in letters:
            said += " " + letters[token.lower()]
        elif token in PAUSES and said[-1:] not in ",.?":
            said += PAUSES[token]
    return said.strip()


def _ipa(syllable: str) -> str:
    # pypinyin gives the hummed 嗯 and 呣 no vowel, and Kokoro has no such sound.
    syllable = re.sub("^h?(?:m|n|ng)(?=[1-5])", "en", syllable)
    if not syllable.isascii():  # a character with no known reading, such as Cantonese 㗎
        return "a"
    return str(ZHG2P.py2ipa(syllable)).replace("\u032f", "")
