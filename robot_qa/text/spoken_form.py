"""Written text as a nurse would read it out: no digit, unit or symbol is left for the voice."""

import re
import unicodedata
from functools import cache

from wetext import Normalizer

from robot_qa.text.language import language_data
from robot_qa.text.normalize import DIGITS, HAN, simplified

NUMBER = r"[0-9]+(?:\.[0-9]+)?"
DASH = "[-~–—]+"
QUANTITY = "元|块|米|克|毫|分|天|人|次|张|个|名|位|岁|年|秒"


@cache
def _normalizer() -> Normalizer:
    return Normalizer(lang="zh", operator="tn")


def spoken_form(text: str) -> str:
    readings = language_data("readings")
    for symbol, reading in readings["symbols"].items():
        text = text.replace(symbol, reading)
    text = re.sub("[①-⑳]", r"，\g<0>，", text)  # or NFKC would join it to the next number
    # NFKC would turn the Chinese comma into one that the normaliser takes for a thousands mark.
    text = "，".join(unicodedata.normalize("NFKC", clause) for clause in text.split("，"))
    text = re.sub(rf"(?<=[{HAN}])\s+(?=[{HAN}])", "，", text)  # a line break in a cell is a pause
    text = _quantities(_identifiers(simplified(text)), readings["units"])
    text = _normalizer().normalize(text) if text else ""
    text = re.sub("[0-9]", lambda digit: DIGITS[int(digit[0])], text)
    text = re.sub("(?<![十第零])二(?=点(?![零一二三四五六七八九][^十]))", "两", text)
    return re.sub("/", "、", text).strip("，, ")


def _identifiers(text: str) -> str:
    """Rooms and telephone numbers are read digit by digit."""
    rooms = rf"[0-9]{{3,4}}(?:(?:[、至到和或]|{DASH})[0-9]{{3,4}})*"
    text = re.sub(
        rf"(?<![0-9.]){rooms}(?=号?(?:[{HAN}]{{0,3}}室|房|病房|床|窗口))(?!{QUANTITY})"
        rf"|(?<=[A-Z]){rooms}(?![0-9])|(?<=[楼室])(?:{rooms})(?![0-9]|{DASH}|{QUANTITY})",
        lambda match: re.sub(DASH, "到", _one_by_one(match[0], "一")),
        text,
    )
    text = re.sub(
        rf"((?:电话|拨打?|致电|热线|分机|总机|转)(?:号码?)?[是为:]?)"
        rf"([0-9]{{3,}}(?:[-、或][0-9]{{3,}})*)(?![0-9]|{QUANTITY})",
        lambda match: match[1] + _one_by_one(match[2], "幺").replace("-", "，"),
        text,
    )
    return re.sub(
        r"(?<![0-9.])(?:(?:0[0-9]{2,3}|400)(?:-[0-9]{3,8})+|[0-9]{7,})"
        rf"(?![0-9]|{QUANTITY})",
        lambda match: _one_by_one(match[0], "幺").replace("-", "，"),
        text,
    )


def _one_by_one(number: str, one: str) -> str:
    return number.translate(str.maketrans("0123456789", DIGITS.replace("一", one)))


def _quantities(text: str, units: dict[str, str]) -> str:
    """Mend what the general normaliser misreads."""
    unit = "|".join(re.escape(name) for name in sorted(units, key=len, reverse=True))
    text = re.sub(rf"(?<=[0-9]) ?({unit})(?![A-Za-z])", lambda match: units[match[1]], text)
    text = re.sub(r"([0-9]{2,3})/([0-9]{2,3})(?=毫米汞柱)", r"高压\1，低压\2", text)
    text = re.sub(rf"({NUMBER})%?{DASH}({NUMBER})%", r"\1%到\2%", text)
    text = re.sub(rf"(?<=[{HAN}]){DASH}(?=周|星期|上午|下午|次日)", "到", text)
    text = re.sub(rf"(?<=[日号点时岁月元克升天周])(?<!周日){DASH}(?=[0-9])", "到", text)
    text = re.sub(rf"({NUMBER}[{HAN}]{{1,2}})/(?=[日天次周月年人张份晚]|小时)", r"\1每", text)
    text = re.sub(r"(?<![A-Za-z])B([1-4])(?=[层楼])", r"地下\1", text)
    text = re.sub(r"(?<![0-9.])([0-9]{1,2})F(?![A-Za-z])", r"\1楼", text)
    text = re.sub("第2(?![0-9])", "第二", text)
    # "下午十三点" is not said.
    return re.sub(
        rf"(?:下午|晚上|晚间|傍晚)[0-9]{{1,2}}:[0-9]{{2}}(?:(?:{DASH}|至|到)[0-9]{{1,2}}:[0-9]{{2}})?",
        lambda span: re.sub("(1[3-9]|2[0-3]):", lambda hour: f"{int(hour[1]) - 12}:", span[0]),
        text,
    )
