import pytest
from msgspec.structs import replace

from robot_qa import Robot, RobotQAError
from robot_qa.config import SafetySettings
from robot_qa.dialog.conversation import Conversation
from robot_qa.knowledge import Entry, Knowledge

RAMBLE = "我今天一大早就从乡下坐车过来了，路上堵了半天，闺女上班没空陪，我们老两口自己来的，" * 2


@pytest.mark.parametrize(
    ("question", "entry"),
    [
        ("大夫开的药上哪儿拿", "pharmacy"),
        ("验血在几楼", "blood-where"),
        ("几点能验血", "blood-when"),
        ("衛生間 在 哪裡", "toilet"),
        ("要房在哪里", "pharmacy"),
        ("宅卫兰主任哪天坐诊", "doctor"),
        ("好井成主任哪天坐诊", "other-doctor"),
        ("三年前中过风，复查挂哪个科", "neurology"),
        ("你好我想问一下那个请问厕所在哪里", "toilet"),
        ("急诊怎么走", "emergency-room"),
    ],
)
def test_a_question_finds_its_entry_however_it_is_worded_or_spelt(robot, question, entry):
    assert robot.ask(question).entry == entry


@pytest.mark.parametrize(
    "question",
    ["骨密度在哪里做", "食堂几点开饭", "明天会下雨吗", "妈你先坐这儿，我去排队", "？！", ""],
)
def test_no_entry_is_spoken_when_none_fits(robot, question):
    reply = robot.ask(question)
    assert reply.entry is None and reply.act != "emergency"


@pytest.mark.parametrize(
    "question",
    [
        "我爸半边身子不听使唤了",
        "孩子叫不醒，药房在哪里",
        "老伴胸口疼得直冒冷汗，挂号在哪边",
        "久命啊",
        "他以前有心脏病，快来人啊",
        RAMBLE + "他现在喘不上气",
        "他倒在地上抽起来了，" + RAMBLE * 2,
    ],
    ids=range(7),
)
def test_an_emergency_outranks_everything_and_says_where_to_go(robot, question):
    reply = robot.ask(question)
    assert (reply.act, reply.danger, reply.entry) == ("emergency", "emergency", None)
    assert reply.text.endswith("急诊在一楼北门。")


def test_a_ramble_by_itself_is_no_emergency(robot):
    assert robot.ask(RAMBLE + "请问卫生间在哪里").act != "emergency"


def test_self_harm_has_its_own_wording(robot):
    reply = robot.ask("我不想活了")
    assert (reply.act, reply.text) == ("emergency", robot.config.fixed_phrases()["self_harm"])


def test_a_clinical_question_is_answered_only_by_its_very_own_entry(robot, config):
    question = "降压药忘了吃要不要补吃"
    assert robot.ask(question).act == "clinical"
    knowledge = Knowledge([*robot.knowledge.entries, Entry("missed", question, "请不要加倍补服。")])
    assert Conversation(knowledge, config).respond(question).entry == "missed"


def test_the_hospitals_own_alarm_words_match_by_sound_and_need_no_knowledge(config):
    settings = replace(config, safety=SafetySettings(emergency=("蓝色代码",)))
    conversation = Conversation(Knowledge(), settings)
    assert conversation.respond("大厅南色带马").act == "emergency"
    assert conversation.respond("药房在哪里").act == "unknown"


def test_twins_are_offered_and_the_patient_picks_one(config):
    entries = [Entry(name, "窗口在哪里？", f"在{name}楼。") for name in "东西"]
    conversation = Conversation(Knowledge(entries), config)
    offer = conversation.respond("窗口在哪里")
    assert offer.act == "clarify" and sorted(offer.choices) == ["东", "西"]
    assert conversation.respond("不是第一个").choices == offer.choices[1:]
    conversation.forget()
    conversation.respond("窗口在哪里")
    assert conversation.respond("第一次来").entry is None
    conversation.forget()
    conversation.respond("窗口在哪里")
    assert conversation.respond("第二个").entry == offer.choices[1]
    assert conversation.respond("你再说一遍").act == "repeat"
    conversation.respond("窗口在哪里")
    assert conversation.respond("对").choices == offer.choices[:1]
    assert conversation.respond("不是").entry is None
    conversation.respond("窗口在哪里")
    conversation.forget()
    assert conversation.respond("第二个").entry is None


def test_other_phrasings_match_and_background_supports_an_entry_unspoken(config):
    entries = [
        Entry("a", "甲字楼在哪里", "在东边。", phrasings=("小白楼在哪里",)),
        Entry("b", "内镜中心在哪里", "在西边。"),
    ]
    lines = ["老病人说的红房子就是内镜中心", "停车场夜里关门"]
    conversation = Conversation(Knowledge(entries, lines), config)
    assert conversation.respond("小白楼怎么走").text == "在东边。"
    reply = conversation.respond("红房子怎么走", explained=True)
    assert reply.explanation["background"][0] == lines[0]
    support = {e["entry"]: e["scores"]["background"] for e in reply.explanation["candidates"]}
    assert support["b"] > support["a"] and "红房子" not in reply.text


def test_a_damaged_or_unwritable_cache_is_survived(config, tmp_path):
    Robot(config=replace(config, cache=tmp_path)).ask("你好")
    [file] = tmp_path.glob("*.sqlite")
    file.write_bytes(b"rubbish" * 1000)
    for cache in (tmp_path, tmp_path / "config.toml"):
        assert Robot(config=replace(config, cache=cache)).ask("药房在哪里").entry == "pharmacy"


def test_an_endless_question_is_refused(robot):
    with pytest.raises(RobotQAError, match="limit"):
        robot.ask("药" * 2001)
