"""Written text as a nurse would read it out: no digit, unit or symbol is left for the voice."""

import re
import unicodedata
from functools import cache

from wetext import Normalizer

from robot_qa.text.language import language_data
from robot_qa.text.normalize import DIGITS, HAN, simplified

NUMBER = r"[0-9]+(?:\.[0-9]+)?"
PER = "[日天次周月年人张份晚片粒支袋盒分升]|小时|公斤|毫升"
NAMED = "(?:号|楼|路|月|区|诊室|病区|窗口|型|期|级)"
QUANTITY = "元|块|米|克|毫|分(?!机)|天|人(?!工)|次|张|个|名|位|岁|年|秒"


@cache
def _normalizer() -> Normalizer:
    return Normalizer(lang="zh", operator="tn")


def spoken_form(text: str) -> str:
    readings = language_data("readings")
    text = _plain(text, readings["symbols"])
    text = _quantities(_identifiers(_units(text, readings["units"])))
    text = _normalizer().normalize(text) if text else ""
    text = re.sub("[0-9]", lambda digit: DIGITS[int(digit[0])], text)
    text = re.sub("(?<![十第零])二(?=点(?![零一二三四五六七八九][^十]))", "两", text)
    return re.sub("/", "、", text).strip("，, ")


def _plain(text: str, symbols: dict[str, str]) -> str:
    """Ordinary characters. What NFKC would join to a neighbouring number is spelt out first."""
    text = re.sub("[①-⑳]", r"，\g<0>，", text)
    text = re.sub(r"(?<=[0-9])(?=[¼-¾⅐-⅞])", "又", text)
    text = re.sub(r"(?<=[0-9])[⁰¹²³⁴-⁹]+", r"的\g<0>次方", text)
    for symbol in symbols.keys() & set("ⅠⅡⅢⅣ"):
        text = text.replace(symbol, symbols[symbol])
    # NFKC would turn the Chinese comma into one that the normaliser takes for a thousands mark.
    text = "，".join(unicodedata.normalize("NFKC", clause) for clause in text.split("，"))
    for symbol, reading in symbols.items():
        text = text.replace(symbol, reading)
    text = re.sub(r"\s*[-~–—−〜]+\s*", "-", text.replace("⁄", "/"))
    text = re.sub(r"#([0-9]+)", r"\1#", text)
    text = re.sub(r"(?<=[0-9])#号?", "号", text)
    text = re.sub(r"\((0[0-9]{2,3})\)\s*(?=[0-9]{3})", r"\1-", text)
    text = re.sub(r"(?<=[0-9])\s*\*\s*(?=[0-9])", "乘", text)
    text = re.sub(
        r"(?<![0-9])(1[3-9][0-9])[ -]([0-9]{4})[ -]([0-9]{4})(?![0-9])", r"\1-\2-\3", text
    )
    # A line break in a cell is a pause.
    return simplified(re.sub(rf"(?<=[{HAN}])\s+(?=[{HAN}])|(?<=[0-9])\s+(?=[0-9])", "，", text))


def _units(text: str, units: dict[str, str]) -> str:
    names = sorted(units, key=len, reverse=True)
    unit = "|".join(f"(?i:{re.escape(name)})" if len(name) > 1 else name for name in names)
    said = {name.lower(): reading for name, reading in units.items()}
    text = re.sub(rf"(?<=[0-9/]) ?({unit})(?![A-Za-z])", lambda m: said[m[1].lower()], text)
    return re.sub(
        rf"([0-9][{HAN}]{{1,3}}(?:/公斤)?)/(?=[0-9]*(?:{PER}))",
        lambda rate: f"{rate[1]}/".replace("/", "每"),
        text,
    )


def _identifiers(text: str) -> str:
    """Rooms and telephone numbers are read digit by digit."""
    rooms = "[0-9]{3,4}(?:[-、至到和或][0-9]{3,4})*"
    text = re.sub(
        rf"(?<![0-9.]){rooms}(?=号?(?:[{HAN}]{{0,3}}室|房|病房|床(?!位)|窗口))(?!{QUANTITY})"
        rf"|(?<=[A-Z]){rooms}(?![0-9])|(?:(?<=[楼室])|(?<=[室科]\()|(?<=[室房]:)|(?<=房[间号])|(?<=房[间号]:))(?:{rooms})(?![-0-9]|{QUANTITY})",
        lambda match: _one_by_one(match[0], "一").replace("-", "到"),
        text,
    )
    return re.sub(
        r"((?:电话|拨打?|致电|热线|[内专外]线|分机|总机|座机|转|咨询|联系|投诉|短号|邮编|编号|工号)(?:号码?)?[是为:]?[0-9]{3,}(?:[-，、或][0-9]{3,})*"
        r"|(?<![0-9.])(?:(?:0[0-9]{2,3}|400|1[3-9][0-9](?=-[0-9]{4}-))(?:[-，][0-9]{3,8})+"
        r"|[0-9]{3,}(?=分机)|[0-9]{7,}|(?:12|9[56])[0-9]{3}))"
        rf"(?![0-9]|{QUANTITY})",
        lambda match: _one_by_one(match[0], "幺").replace("-", "，"),
        text,
    )


def _one_by_one(number: str, one: str) -> str:
    return number.translate(str.maketrans("0123456789", DIGITS.replace("一", one)))


def _quantities(text: str) -> str:
    """Mend what the general normaliser misreads."""
    if "血压" in text or "汞柱" in text:
        text = re.sub(r"([12]?[0-9]{2})/(1?[0-9]{2})(?![0-9/])", r"高压\1，低压\2", text)
    text = re.sub(r"([0-9]{4})[-/.]0?(1?[0-9])[-/.]0?([1-3]?[0-9])(?![0-9])", r"\1年\2月\3日", text)
    # The normaliser takes these for emergency numbers.
    text = re.sub(
        r"(?<=[压率于过])1([12])0(?![0-9.急])", lambda m: f"一百{DIGITS[int(m[1])]}十", text
    )
    day = r"(1?[0-9])\.([1-3]?[0-9])"
    text = re.sub(rf"(?<![0-9.]){day}-{day}日?(?=放假|停诊|休)", r"\1月\2日到\3月\4日", text)
    text = re.sub(rf"¥({NUMBER}(?:-{NUMBER})?)元?", r"\1元", text)
    text = re.sub(r"(?:\.0+|(?<=\.[1-9])0)(?=元|-[0-9.]+元)", "", text)
    text = re.sub(r"(?<=[0-9])/(?=[0-9/]+(?:号|路|楼|层|诊室|窗口))", "、", text)
    text = re.sub(r"(?<=[号楼层室路区])/(?=[0-9])", "、", text)
    text = re.sub(rf"(?<=[点时分半日月])-(?=[{HAN}])", "到", text)
    text = re.sub(rf"({NUMBER})%?-({NUMBER})%", r"\1%到\2%", text)
    text = re.sub(rf"(?<=[{HAN}])-(?=周|星期|上午|下午|次日)", "到", text)
    text = re.sub(f"(?<=[{DIGITS}十])-(?=[{DIGITS}十日])", "到", text)
    text = re.sub(r"(?:(?<=[在至到往去是于，,(])|^)-(?=[1-4][楼层F])", "负", text)
    text = re.sub(rf"([0-9](?:(?![在至到往去是于])[{HAN}]){{1,2}})-(?=[0-9])", r"\1到", text)
    text = re.sub(r"(?<=[0-9])-(?=[0-9])", "到", text)
    text = re.sub(r"(?<![A-Za-z])B([1-4])(?=[层楼])", r"地下\1", text)
    # A 2 that names something is 二. One that counts is 两.
    text = re.sub(rf"(?<![0-9.:])2(?=(?:[到至、][0-9]+)*{NAMED})|(?<=月)2(?=日)", "二", text)
    text = re.sub(r"(?<=[楼下负在到至])2(?=层)", "二", text)
    text = re.sub(r"(?<![0-9.])([0-9]{1,2})F(?![A-Za-z])", r"\1楼", text)
    text = re.sub("第2(?![0-9])", "第二", text)
    text = re.sub("(?<![0-9.])2(?=次(?!方)|[站袋盒瓶支贴剂副滴餐针份张趟])", "两", text)
    # "下午十三点" is not said.
    return re.sub(
        r"(?:下午|晚上|晚间|傍晚)[0-9]{1,2}:[0-9]{2}(?:[至到][0-9]{1,2}:[0-9]{2})?",
        lambda span: re.sub("(1[3-9]|2[0-3]):", lambda hour: f"{int(hour[1]) - 12}:", span[0]),
        text,
    )
