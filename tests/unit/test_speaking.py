import os
import time

import numpy as np
import psutil
import pytest
import soundfile
from msgspec.structs import replace

from robot_qa import Robot, RobotQAError
from robot_qa.audio import to_pcm
from robot_qa.bus.messages import Fault, Play, Say
from robot_qa.config import SpeakSettings
from robot_qa.knowledge import Part
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.speak import renderer as rendering
from robot_qa.speak.cache import SpeechCache
from robot_qa.speak.renderer import Priority, Renderer
from robot_qa.speak.speaker import PATIENCE_S, Speaker

PHRASES = {"unknown": "请到服务台", "emergency": "快叫人"}


@pytest.fixture
def system_config(config, tmp_path):
    return replace(config, cache=tmp_path, speak=SpeakSettings("pyttsx3"), phrases=PHRASES)


@pytest.fixture
def renderer(system_config):
    with Renderer(system_config) as renderer:
        yield renderer


def workers():
    return [each for each in psutil.Process().children() if "speak.worker" in str(each.cmdline())]


def response(turn, act, *parts):
    return Say(
        turn=turn, time=time.monotonic(), urgent=act == "emergency", parts=tuple(map(Part, parts))
    )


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
        renderer.request(Part(text), priority).add_done_callback(
            lambda _, p=priority: order.append(p)
        )
    renderer.request(Part("完"), Priority.BACKGROUND).result()
    assert len(order) == 101 and order.index(Priority.NOW) <= 1
    lengths = [len(renderer.cache.get(Part(text)).samples) for text in texts]
    assert len(renderer.sound(Part("完")).samples) < lengths[1] < lengths[77]


def test_the_renderer_has_low_priority_and_ends_when_idle(renderer):
    renderer.sound(Part("你好"))
    [worker] = workers()
    assert {os.sched_getscheduler(thread.id) for thread in worker.threads()} == {os.SCHED_IDLE}
    while worker.is_running():
        time.sleep(0.1)
    assert len(renderer.sound(Part("再见")).samples)


def test_a_hung_engine_is_killed_and_replaced(renderer, monkeypatch):
    renderer.sound(Part("你好"))
    [worker] = workers()
    worker.suspend()
    with monkeypatch.context() as patch, pytest.raises(RobotQAError, match="hung"):
        patch.setattr(rendering, "DEADLINE_S", 0.2)
        patch.setattr(rendering, "DEADLINE_S_A_CHARACTER", 0)
        renderer.sound(Part("再见"))
    assert not worker.is_running()
    assert len(renderer.sound(Part("再见")).samples)


def test_a_missing_system_voice_is_an_error_and_not_another_voice(system_config):
    config = replace(system_config, speak=SpeakSettings("pyttsx3", "klingon-ish"))
    with Renderer(config) as renderer, pytest.raises(RobotQAError, match="no voice `klingon-ish`"):
        renderer.sound(Part("你好"))


def test_speech_is_cached_by_text_and_voice_and_mended_when_damaged(renderer, system_config):
    length, path = len(renderer.sound(Part("你好")).samples), renderer.cache.path(Part("你好"))
    slower = replace(system_config, speak=SpeakSettings("pyttsx3", speed=0.8))
    assert SpeechCache(system_config).get(Part("你好")) and not SpeechCache(slower).get(
        Part("你好")
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert len(renderer.sound(Part("你好")).samples) == pytest.approx(length, rel=0.1)


def test_when_rendering_fails_the_patient_is_sent_to_the_desk(renderer, system_config):
    speaker = Speaker(renderer, system_config)
    for text in PHRASES.values():
        renderer.sound(Part(text))
    speaker.keep_fixed_phrases()
    speaker.begin(response(1, "answer", "……"))
    fault, play = finish(speaker)
    assert isinstance(fault, Fault) and "no sound" in fault.cause
    assert play.pcm == to_pcm(renderer.sound(Part("请到服务台")).samples) and play.last


def test_an_emergency_overtakes_an_answer_that_is_still_rendering(renderer, system_config):
    speaker = Speaker(renderer, system_config)
    for text in PHRASES.values():
        renderer.sound(Part(text))
    speaker.keep_fixed_phrases()
    renderer.cache.path(Part("快叫人")).unlink()
    workers()[0].suspend()
    speaker.begin(response(1, "answer", "在一楼"))
    assert speaker.ready(time.monotonic()) == []
    speaker.begin(response(2, "emergency", "快叫人", "急诊在北门"))
    speaker.begin(response(3, "answer", "在二楼"))
    [play] = speaker.ready(time.monotonic())
    assert (play.turn, play.urgent) == (2, True)
    assert [*map(type, speaker.ready(time.monotonic() + PATIENCE_S))] == [Fault, Play]


def test_staff_can_give_a_reading_or_a_recording_and_the_volume_is_a_setting(
    system_config, tmp_path
):
    soundfile.write(tmp_path / "a.wav", 0.2 * np.sin(np.arange(44100) * 0.1), 44100)
    table = tmp_path / "k.csv"
    table.write_text("问题,答案,读法,录音\n厕所在哪,W C,卫生间在电梯旁边,\n药房在哪,一楼,,a.wav\n")
    robot = Robot(table, replace(system_config, speak=SpeakSettings("pyttsx3", volume=0.5)))
    read, recorded = robot.ask("厕所在哪"), robot.ask("药房在哪")
    assert (read.text, recorded.text) == ("W C", "一楼")
    assert np.array_equal(robot.speech(*read.parts)[0], robot.speech("卫生间在电梯旁边")[0])
    samples, rate = robot.speech(*recorded.parts)
    assert (len(samples) / rate, samples.max()) == pytest.approx((1, 0.45), abs=0.01)
    for cell, cause in (("b.wav", "is not in"), ("../a.wav", "outside"), ("k.csv", "as sound")):
        table.write_text(f"问题,答案,录音\n药房在哪,一楼,{cell}\n")
        with pytest.raises(RobotQAError, match=f"row 2.*{cause}"):
            load_knowledge([table])


def test_only_speech_that_has_long_been_out_of_use_is_pruned(renderer):
    used, recent, old = parts = [*map(Part, "一二三")]
    for part in parts:
        renderer.sound(part)
    for part in (used, old):
        os.utime(renderer.cache.path(part), (0, 0))
    renderer.cache.prune([used])
    assert [renderer.cache.path(part).exists() for part in (used, recent, old)] == [1, 1, 0]
