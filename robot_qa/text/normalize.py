"""One spelling for text that is typed, heard or read from a file."""

import re
import unicodedata
from functools import cache

from opencc import OpenCC

HAN = "\u3400-\u9fff"
DIGITS = "零一二三四五六七八九"
_SPACE_BESIDE_HAN = re.compile(rf"(?<=[{HAN}]) | (?=[{HAN}])")


@cache
def _simplifier() -> OpenCC:
    return OpenCC("t2s")


def tidy(text: str) -> str:
    """Single spaces, and none of the invisible characters that come with pasted text."""
    visible = (c for c in text if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    return " ".join("".join(visible).split())


def simplified(text: str) -> str:
    """Simplified characters without spaces between them. English keeps its spaces."""
    return _SPACE_BESIDE_HAN.sub("", _simplifier().convert(tidy(text)))


def matching_form(text: str) -> str:
    """Only what can be heard: no case, width or punctuation, and numbers as they are said."""
    text = simplified(unicodedata.normalize("NFKC", text)).lower()
    text = re.sub(r"(?<![0-9楼层])-(?=[0-9][楼层])", "负", text).replace("+", "加")
    text = re.sub(r"(?<=[0-9]):00", "点", text)
    text = re.sub(r"(?<=[0-9])[:.](?=[0-9])", "点", text)
    text = re.sub(r"[0-9]+", lambda number: _said(number[0]), text)
    return re.sub(rf"[^a-z{HAN}]", "", text.replace("〇", "零").replace("幺", "一"))


def _said(number: str) -> str:
    digits = [DIGITS[int(digit)] for digit in number]
    if re.fullmatch(r"[1-9][0-9]", number):
        return f"{digits[0]}十{digits[1]}".removeprefix("一").removesuffix("零")
    if re.fullmatch(r"[1-9]0{2,4}", number):
        return digits[0] + "百千万"[len(number) - 3]
    return "".join(digits)  # rooms and telephone numbers
