import time

import numpy as np
import psutil
import pytest
import soundfile

from robot_qa.audio import to_pcm
from robot_qa.bus.messages import Alert, Fault, Response, Status, Transcript, Utterance
from robot_qa.bus.peer import Bus


def expect(bus, kind, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not isinstance(message := bus.receive(0.2), kind):
        assert time.monotonic() < deadline, f"no {kind.__name__}"
    return message


def await_services(bus, *names):
    waiting = set(names)
    while waiting:
        waiting.discard(expect(bus, Status).service)


def say(bus, turn, samples):
    for number, piece in enumerate(np.array_split(samples, 4), 1):
        bus.publish(Utterance(turn=turn, pcm=to_pcm(piece), final=number == 4))


def test_the_demo_goes_through_the_whole_bus_without_a_sound_card(cli, tmp_path):
    result = cli("demo")
    assert result.returncode == 0, result.stderr
    assert "fictional sample hospital" in result.stderr
    assert "heard: " in result.stdout and "answer: 抽血在门诊楼二楼" in result.stdout
    assert soundfile.info(tmp_path / "reply.wav").duration > 2


def test_emergencies_are_heard_even_with_no_valid_knowledge(start, bus_folder, tmp_path):
    (tmp_path / "bad.csv").write_text("问题,答案\n药房在哪,\n")
    start("service", "bus")
    with Bus(bus_folder, Status, Fault, Response, Alert, private=True) as bus:
        bus.join(60)
        start("service", "answer", "--knowledge", tmp_path / "bad.csv")
        assert "row 2" in expect(bus, Fault).cause
        await_services(bus, "answer")
        bus.publish(Transcript(turn=1, text="药房在哪", ended=time.monotonic()))
        assert expect(bus, Response).act == "unknown"
        bus.publish(Transcript(turn=2, text="有人晕倒了", ended=time.monotonic()))
        assert expect(bus, Alert).turn == 2


def test_a_service_never_downloads(cli, config_file, tmp_path):
    config_file.write_text('cache = "cache"\nmodels.folder = "empty"')
    for name in ("recognize", "speak"):
        result = cli("service", name)
        assert result.returncode == 1 and "robot-qa setup" in result.stderr
    assert not (tmp_path / "empty").exists()


@pytest.mark.slow
def test_memory_is_flat_over_many_turns(start, bus_folder, spoken):
    processes = [
        psutil.Process(start("service", name).pid) for name in ("bus", "recognize", "answer")
    ]
    question, used = spoken("请问药房在哪里"), []
    with Bus(bus_folder, Status, Response, private=True) as bus:
        await_services(bus, "recognize", "answer")
        bus.join()
        for turn in range(1, 41):
            say(bus, turn, np.pad(question, (turn % 5 * 800, 4000)))
            assert expect(bus, Response).entry == "pharmacy"
            used.append(sum(process.memory_info().rss for process in processes))
    assert used[-1] < 1.05 * used[10]
