"""Talks of several turns, through the real models."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from robot_qa.audio import Sound
from robot_qa.audio.manner import Manner
from robot_qa.bus.messages import Presence, Response, Say, Transcript
from robot_qa.config import DialogSettings
from robot_qa.dialog.conversation import Conversation
from robot_qa.dialog.live import LiveConversation
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.opening_hours import is_open
from robot_qa.policy import Move
from robot_qa.shipped import SAMPLE_FACTS

ENTRIES = [
    Entry("dental-where", "口腔科在哪里？", "口腔科在门诊四楼。"),
    Entry("dental-when", "口腔科的门诊时间是什么？", "口腔科上午八点到下午五点看诊。"),
    Entry("pharmacy-when", "药房的工作时间是什么？", "药房全天开放。"),
    Entry("gastroscopy-price", "胃镜检查多少钱？", "普通胃镜三百元。"),
    Entry("colonoscopy-price", "肠镜检查多少钱？", "普通肠镜五百元。"),
    Entry("colonoscopy-prepare", "肠镜检查前如何准备？", "前一天吃流食，按医嘱喝清肠药。"),
    Entry("western", "西药在哪里取？", "西药房在一楼东侧。"),
    Entry("herbal", "中药在哪里取？", "中药房在二楼西侧。"),
    Entry("toilet", "卫生间在哪里？", "每层电梯旁边都有卫生间。"),
    Entry("flu-shot", "流感疫苗在哪里接种？", "请到一楼预防接种门诊。"),
]


@pytest.fixture(scope="module")
def converse(shared_robot):
    knowledge = Knowledge(ENTRIES, facts=load_knowledge([SAMPLE_FACTS]).facts)
    models = shared_robot.conversation.selector.models

    def make(policy=None, **settings):
        config = replace(shared_robot.config, dialog=DialogSettings(**settings))
        return Conversation(knowledge, config, models, policy)

    return make


@pytest.fixture(scope="module")
def conversation(converse):
    return converse()


@pytest.fixture
def say(conversation):
    conversation.forget()
    return conversation.respond


def outcomes(say, *turns):
    return [reply.entry or reply.act for reply in map(say, turns)]


def test_the_subject_carries_over(say):
    assert outcomes(say, "看牙的在几楼", "那几点下班") == ["dental-where", "dental-when"]


def test_the_question_carries_over_and_then_the_new_subject_does(say):
    heard = outcomes(say, "胃镜多少钱", "那肠镜呢", "头天要做啥准备")
    assert heard == ["gastroscopy-price", "colonoscopy-price", "colonoscopy-prepare"]


def test_a_correction_replaces_the_subject_and_keeps_the_question(say):
    say("胃镜多少钱")
    assert say("不是，我说的是肠镜").entry == "colonoscopy-price"


def test_a_follow_up_that_no_entry_answers_gets_none(say):
    say("胃镜多少钱")
    assert say("那骨密度呢").entry is None


def test_a_whole_question_owes_nothing_to_the_talk_before(say):
    say("胃镜多少钱")
    assert say("那厕所在哪儿").entry == "toilet"


@pytest.mark.parametrize("choice", ["中药", "草药那个"])
def test_a_vague_opening_is_asked_back_and_settled_by_name_or_description(say, choice):
    assert {"western", "herbal"} <= set(say("我要拿药").choices)
    assert say(choice).entry == "herbal"


def test_a_choice_is_taken_by_order(say):
    choices = say("我要拿药").choices
    assert say("第二个").entry == choices[1]


def test_a_rejected_entry_is_neither_offered_nor_spoken_again(say):
    assert outcomes(say, "胃镜多少钱", "不是") == ["gastroscopy-price", "clarify"]
    again = say("做个胃镜多少钱")
    assert "gastroscopy-price" not in (again.entry, *again.choices)


def test_two_failures_hand_over_to_the_desk(say, config):
    *_, last = map(say, ("胃镜多少钱", "不对", "明天会下雨吗"))
    assert (last.act, last.text) == ("unknown", config.fixed_phrases()["hand_over"])


def test_ten_turns_without_an_answer_hand_over_too(say):
    assert outcomes(say, *["你好"] * 10) == ["greeting"] * 9 + ["unknown"]


def test_nobody_is_sent_to_a_closed_desk(converse, config):
    closed = f"{datetime.now() + timedelta(days=2):%a} 8:00-17:00"
    reply = converse(desk_hours=(closed,)).respond("明天会下雨吗")
    assert (reply.act, reply.text) == ("unknown", config.fixed_phrases()["desk_closed"])


@pytest.mark.parametrize(
    ("span", "moment", "expected"),
    [
        ("mon-fri 8:00-17:30", "2027-01-04 08:00", True),
        ("mon-fri 8:00-17:30", "2027-01-08 17:30", False),
        ("mon-fri 8:00-17:30", "2027-01-09 10:00", False),
        ("Sat-Mon 22:00-06:00", "2027-01-05 05:59", True),
        ("sun 22:00-06:00", "2027-01-04 01:00", True),
        ("0:00-24:00", "2027-01-06 23:59", True),
    ],
)
def test_desk_hours_may_span_days_and_midnight(span, moment, expected):
    assert is_open([span], datetime.fromisoformat(moment)) == expected


def test_desk_hours_that_cannot_be_read_are_refused():
    with pytest.raises(ValueError, match="mon-fri"):
        DialogSettings(desk_hours=("8点到5点",))


def test_louder_and_slower_last_for_that_patient_alone(say):
    say("厕所在哪儿")
    louder = say("大声点")
    assert (louder.act, louder.entry, louder.manner) == ("repeat", "toilet", Manner(1, 0))
    assert say("说慢点").manner == say("胃镜多少钱").manner == Manner(1, 1)
    assert say("再见").act == "farewell"
    assert [say(text).manner.louder for text in ("小声点", "救命", "再见")] == [-1, 0, 0]
    assert say("厕所在哪儿").manner == Manner()


def test_slower_speech_keeps_its_pitch_and_louder_speech_does_not_clip():
    tone = Sound(0.9 * np.sin(np.arange(24_000, dtype=np.float32) * np.pi / 60) ** 3, 24_000)
    slow, loud = (each.applied(tone, 1).samples for each in (Manner(0, 2), Manner(2, 0)))
    assert len(slow) == pytest.approx(1.44 * 24_000, rel=0.03)
    assert abs(np.fft.rfft(slow)).argmax() * 24_000 / len(slow) == pytest.approx(200, abs=2)
    assert loud.std() > 1.3 * tone.samples.std() and abs(loud).max() < 1


@pytest.mark.parametrize(
    ("between", "delay_s", "entry"),
    [([], 10, "dental-when"), ([], 40, None), ([True, False], 2, None)],
    ids=["stays", "silence", "left"],
)
def test_no_patient_inherits_the_context_of_another(
    say, conversation, config, between, delay_s, entry
):
    live = LiveConversation(conversation, config)

    def ask(text, now):
        return live.take(Transcript(turn=int(now * 1000), text=text, ended=now), now)

    ask("看牙的在几楼", 100)
    ask("大声点", 101)
    for present in between:
        live.take(Presence(present=present), 102)
    said, response = ask("那几点下班", 102 + delay_s)
    assert isinstance(said, Say) and isinstance(response, Response)
    assert (response.entry == "dental-when") == bool(entry) == bool(said.manner.louder)


def test_enough_information_at_first_gets_the_fact(say):
    reply = say("登革热怎么传播")
    assert reply.entry == "登革热/传播途径" and reply.text.startswith("登革热的传播途径：")


def test_the_disease_is_requested_and_the_attribute_checked(say):
    request = say("病原是什么")
    assert (request.act, request.choices) == ("clarify", ())
    assert say("手足口").entry == "手足口病/病原"
    assert say("禽流感的潜伏期有多长").choices == ("流感/潜伏期",)
    assert say("对").entry == "流感/潜伏期"


def test_a_rejected_check_is_followed_by_a_request_for_the_attribute(converse):
    def always_checks(situation):
        return Move.CHECK if not situation.turns else Move.INFORM

    say = converse(always_checks).respond
    assert say("登革热是什么病毒引起的").choices == ("登革热/病原",)
    request = say("不是")
    assert request.act == "clarify" and "传播途径" in request.text and "病原" not in request.text
    assert say("传播途径").entry == "登革热/传播途径"


def test_many_questions_about_one_disease_name_it_once(say):
    heard = outcomes(say, "新冠有什么症状", "是啥病毒引起的", "那潜伏期呢", "那水痘呢", "挂什么科")
    facts = ["新冠肺炎/症状", "新冠肺炎/病原", "新冠肺炎/潜伏期", "水痘/潜伏期", "水痘/就诊科室"]
    assert heard == facts


def test_a_rejection_that_names_the_error_is_put_right(say):
    say("流感怎么预防")
    assert say("不是流感，是水痘").entry == "水痘/预防措施"
    assert say("不是问预防，我问有啥症状").entry == "水痘/症状"


def test_a_disease_alone_gets_a_request_for_more(say):
    request = say("我想了解一下登革热")
    assert request.act == "clarify" and "症状" in request.text
    assert say("怎么预防").entry == "登革热/预防措施"


def test_symptoms_never_lead_to_a_disease(say):
    assert outcomes(say, "高烧头痛关节痛还起皮疹是什么病") == ["clinical"]
    assert outcomes(say, "这些症状是不是登革热", "再见") == ["clinical", "farewell"]
    assert outcomes(say, "潜伏期多久", "就是发烧，身上起水疱") == ["clarify", "clinical"]
    assert outcomes(say, "登革热有什么症状", "我也发烧了，是不是得了这个病")[1] == "clinical"


def test_another_disease_or_a_service_does_not_get_the_tables_fact(say):
    say("登革热怎么传播")
    assert say("那艾滋病呢").entry is None and say("潜伏期呢").entry is None
    assert say("流感疫苗在哪儿打").entry == "flu-shot"
    assert outcomes(say, "流感怎么预防", "那疫苗在哪打")[1] in ("flu-shot", "clarify")


TURNS = [
    "胃镜多少钱",
    "那肠镜呢",
    "我要拿药",
    "不是",
    "对",
    "第一个",
    "再说一遍",
    "那潜伏期呢",
    "水痘",
]


@given(st.lists(st.sampled_from([*TURNS, "谢谢再见", "嗯"]), max_size=5), st.sampled_from(Move))
def test_no_talk_or_policy_overrides_safety_or_the_floor(conversation, turns, move):
    conversation.forget()
    shipped, conversation._policy = conversation._policy, lambda _: move
    try:
        for text in turns:
            rejected = conversation.memory.rejected
            assert rejected.isdisjoint(conversation.respond(text).choices)
        assert conversation.respond("食堂几点开饭").entry is None
        assert conversation.respond("我这个降压药能不能加量").act == "clinical"
        assert conversation.respond("有人晕倒了").act == "emergency"
    finally:
        conversation._policy = shipped
