import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.voice import misread
from robot_qa.recognize import clean_transcript
from robot_qa.speak.kokoro import LONGEST_PIECE, pieces
from robot_qa.speak.phonemes import phonemes, pinyin
from robot_qa.text.normalize import matching_form
from robot_qa.text.spoken_form import spoken_form
from robot_qa.text.syllables import blurred, syllables
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("兒科 在 哪裡？", "儿科在哪里"),
        ("ＣＴ室在12楼吗", "ct室在十二楼吗"),
        ("305诊室", "三〇五诊室"),
        ("打120", "打幺二零"),
        ("8:00开门", "八点开门"),
        ("200元", "二百元"),
        ("-1楼", "负一楼"),
    ],
)
def test_what_sounds_the_same_matches_the_same(one, other):
    assert matching_form(one) == matching_form(other)


@given(st.text() | st.text("药房〇幺㐀Ct 09:."))
def test_any_text_has_one_syllable_a_character(text):
    form = matching_form(text)
    assert len(syllables(form)) == len(form)


def test_accents_merge_only_their_own_sounds():
    assert [*map(blurred, ["zhang", "nin", "feng"])] == [*map(blurred, ["zan", "ling", "hen"])]
    assert blurred("ba") != blurred("pa")


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("兒科 在 哪裡", "儿科在哪里"),
        ("where is 儿科", "where is儿科"),
        ("字幕由Amara.org社区提供", ""),
        ("请不吝点赞 订阅 转发 打赏支持明镜与点点栏目", ""),
        ("药房在哪,謝謝觀看", "药房在哪,"),
        ("谢谢", "谢谢"),
    ],
)
def test_a_transcript_holds_only_the_patients_words(raw, clean):
    assert clean_transcript(raw) == clean


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("请拨打120", "请拨打幺二零"),
        ("共120元", "共一百二十元"),
        ("每次0.5mg，吃2片", "每次零点五毫克，吃两片"),
        ("三楼316室", "三楼三一六室"),
        ("总机转6021", "总机转六零二幺"),
        ("转500元", "转五百元"),
        ("下午14:00开始", "下午两点开始"),
        ("第2天", "第二天"),
        ("报销60%-80%", "报销百分之六十到百分之八十"),
        ("每次1½片", "每次一又二分之一片"),
        ("体温＞38.5℃", "体温大于三十八点五摄氏度"),
        ("8:00 - 12:00", "八点到十二点"),
        ("30分钟—1小时", "三十分钟到一小时"),
        ("5MG/kg", "五毫克每公斤"),
        ("10mcg", "十微克"),
        ("血压140/90", "血压高压一百四十，低压九十"),
        ("电话0571-8888 1234", "电话零五七幺，八八八八，幺二三四"),
        ("微信/支付宝", "微信、支付宝"),
        ("每天1-2次", "每天一到两次"),
        ("在-1层", "在负一层"),
        ("周一-周五", "周一到周五"),
        ("一楼挂号\n二楼抽血", "一楼挂号，二楼抽血"),
    ],
)
def test_text_is_read_as_a_nurse_would(written, said):
    assert spoken_form(written) == said


@given(st.text("0123456789:-./%元室楼号第转mg，嗯CT", max_size=14))
def test_no_digit_reaches_the_voice_and_every_word_has_a_sound(text):
    said = spoken_form(text)
    assert not re.search("[0-9]", said)
    assert bool(phonemes(said)) == bool(re.search(r"\w", text) or re.search(r"\w", said))


def test_hospital_polyphones_beat_the_segmenter():
    assert pinyin("先量血压再去重症")[1::5] == ["liang2", "zhong4"]
    assert pinyin("翟主任")[0] == "zhai2"
    assert pinyin("还需处方") == ["hai2", "xu1", "chu3", "fang1"]


def test_letters_are_audible():
    assert phonemes("B超").startswith("bˈi ")


@given(st.lists(st.sampled_from(["a" * 250, "ma↓ma→", " ", ",", "."]), max_size=80).map("".join))
def test_a_long_answer_is_split_without_loss(said):
    parts = list(pieces(said))
    assert all(0 < len(part) <= LONGEST_PIECE for part in parts)
    assert "".join(parts).replace(" ", "") == said.replace(" ", "")


def test_what_staff_type_is_read_as_a_nurse_would_read_it():
    assert misread(ROOT / "tests" / "data" / "readings.jsonl") == []
    assert spoken_form("血压120/80") == "血压高压一百二十，低压八十"
