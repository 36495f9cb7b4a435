import time

import psutil
import pytest
from msgspec.structs import replace

from robot_qa import RobotQAError
from robot_qa.audio import to_pcm
from robot_qa.bus.messages import Fault, Play, Say
from robot_qa.config import SpeakSettings
from robot_qa.speak import renderer as rendering
from robot_qa.speak.cache import SpeechCache
from robot_qa.speak.renderer import Priority, Renderer
from robot_qa.speak.speaker import PATIENCE_S, Speaker


@pytest.fixture
def system_config(config, tmp_path):
    return replace(config, cache=tmp_path, speak=SpeakSettings("pyttsx3"))


@pytest.fixture
def renderer(system_config):
    with Renderer(system_config) as renderer:
        yield renderer


def workers():
    return [each for each in psutil.Process().children() if "speak.worker" in str(each.cmdline())]


def response(turn, act, *parts):
    return Say(turn=turn, time=time.monotonic(), act=act, entry=None, choices=(), parts=parts)


def finish(speaker):
    messages = []
    while speaker.busy:
        messages += speaker.ready(time.monotonic())
        time.sleep(0.01)
    return messages


def test_pyttsx3_finishes_a_hundred_texts_and_an_urgent_one_goes_first(renderer):
    order = []
    texts = {f"请{number}号到窗口": Priority.BACKGROUND for number in range(100)}
    for text, priority in (texts | {"请问药房在哪里，怎么走过去": Priority.NOW}).items():
        renderer.request(text, priority).add_done_callback(lambda _, p=priority: order.append(p))
    renderer.request("完", Priority.BACKGROUND).result()
    assert len(order) == 101 and order.index(Priority.NOW) <= 1
    lengths = [len(renderer.cache.get(text).samples) for text in texts]
    assert len(renderer.sound("完").samples) < lengths[1] < lengths[77]


def test_the_renderer_has_low_priority_and_ends_when_idle(renderer):
    renderer.sound("你好")
    [worker] = workers()
    assert worker.nice() > psutil.Process().nice()
    while worker.is_running():
        time.sleep(0.1)
    assert len(renderer.sound("再见").samples)


def test_a_hung_engine_is_killed_and_replaced(renderer, monkeypatch):
    renderer.sound("你好")
    [worker] = workers()
    worker.suspend()
    with monkeypatch.context() as patch, pytest.raises(RobotQAError, match="hung"):
        patch.setattr(rendering, "DEADLINE_S", 0.2)
        patch.setattr(rendering, "DEADLINE_S_A_CHARACTER", 0)
        renderer.sound("再见")
    assert not worker.is_running()
    assert len(renderer.sound("再见").samples)


def test_a_missing_system_voice_is_an_error_and_not_another_voice(system_config):
    config = replace(system_config, speak=SpeakSettings("pyttsx3", "klingon-ish"))
    with Renderer(config) as renderer, pytest.raises(RobotQAError, match="no voice `klingon-ish`"):
        renderer.sound("你好")


def test_speech_is_cached_by_text_and_voice_and_mended_when_damaged(renderer, system_config):
    length, path = len(renderer.sound("你好").samples), renderer.cache.path("你好")
    slower = replace(system_config, speak=SpeakSettings("pyttsx3", speed=0.8))
    assert SpeechCache(system_config).get("你好") and not SpeechCache(slower).get("你好")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len(renderer.sound("你好").samples) == pytest.approx(length, rel=0.1)


def test_when_rendering_fails_the_patient_is_sent_to_the_desk(renderer):
    speaker = Speaker(renderer, {"unknown": "请到服务台", "emergency": "快叫人"})
    speaker.begin(response(1, "answer", "……"))
    fault, play = finish(speaker)
    assert isinstance(fault, Fault) and "no sound" in fault.cause
    assert play.pcm == to_pcm(renderer.sound("请到服务台").samples) and play.last


def test_an_emergency_overtakes_an_answer_that_is_still_rendering(renderer):
    speaker = Speaker(renderer, {"unknown": "请到服务台", "emergency": "快叫人"})
    renderer.cache.path("快叫人").unlink()
    workers()[0].suspend()
    speaker.begin(response(1, "answer", "在一楼"))
    assert speaker.ready(time.monotonic()) == []
    speaker.begin(response(2, "emergency", "快叫人", "急诊在北门"))
    speaker.begin(response(3, "answer", "在二楼"))
    [play] = speaker.ready(time.monotonic())
    assert (play.turn, play.urgent) == (2, True)
    assert [*map(type, speaker.ready(time.monotonic() + PATIENCE_S))] == [Fault, Play]
