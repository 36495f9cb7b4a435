from xml.etree import ElementTree

import numpy as np
import pytest

from export.acoustics import at_level
from robot_qa.audio import RATE
from robot_qa.bus.messages import Alert, Response, Status
from robot_qa.bus.peer import Bus
from robot_qa.hil.recording import speech_span
from robot_qa.hil.rig import timed_reply
from robot_qa.hil.scenarios import STANDARD
from robot_qa.services import WORKERS
from tests.bus.test_services import await_services, expect

OWN = """
[[scenario]]
name = "药房"
turns = [{ say = "请问药房在哪里", entry = "pharmacy", words = "一楼大厅西侧", within_s = 5 }]
[[scenario]]
name = "A reply that is not the expected one"
turns = [{ say = "请问药房在哪里", words = "住院部五层东边" }]
"""


def test_hil_runs_scenarios_against_a_robot_that_hears_itself(
    room, built, start, cli, bus_folder, tmp_path
):
    (tmp_path / "own.toml").write_text(OWN)
    # Speed is for the benchmarks to judge.
    patient = STANDARD.read_text().replace('", act', '", within_s = 5, act')
    (tmp_path / "standard.toml").write_text(patient)
    process = start("run")
    with Bus(bus_folder, Status) as bus, Bus(bus_folder, Response, Alert) as public:
        public.join(60)
        await_services(bus, *WORKERS)
        result = cli("hil", "standard.toml", "own.toml", "--junit", "report.xml")
        messages = public.arrived()
    suite = ElementTree.parse(tmp_path / "report.xml").getroot()
    failed = [case.get("name") for case in suite if case.find("failure") is not None]
    assert failed == ["A reply that is not the expected one"], result.stdout
    assert (result.returncode, suite.get("tests")) == (1, "5")
    assert sum(bool(each.parts) for each in messages if isinstance(each, Response)) == 6
    assert {each.drill for each in messages if isinstance(each, Alert)} == {True}
    assert "in use by the robot" in cli("doctor", "--only", "devices", "--only", "bus").stdout
    process.terminate()
    assert process.wait(10) == 0


def test_a_device_that_comes_late_or_comes_back_is_picked_up(room, start, bus_folder):
    room.close()
    start("service", "audio")
    start("service", "bus")
    with Bus(bus_folder, Status) as bus:
        for change in (room.open, room.close, room.open):
            while bool(expect(bus, Status).fault) != (change == room.open):
                pass
            change()
        while expect(bus, Status).fault:
            pass


def test_doctor_passes_a_sound_robot_and_names_each_mend(room, built, cli, config_file):
    result = cli("doctor")
    assert result.returncode == 0 and result.stdout.count("ok    ") == 8, result.stdout
    settings = config_file.read_text().replace(
        "alert.local_only = true", 'audio.microphone = "USB"'
    )
    config_file.write_text(settings + "speak.speed = 1.1")
    checks = [word for name in ("devices", "alerts", "knowledge") for word in ("--only", name)]
    result = cli("doctor", *checks)
    assert result.returncode == 1
    for mend in ("Plug it in", "Found: pulse", "set `webhook`", "Run `robot-qa build`"):
        assert mend in result.stdout


@pytest.mark.parametrize("delay_s", [0.25, 1.5])
def test_a_reply_is_timed_in_a_room_with_echo_and_noise(spoken, delay_s):
    random, question = np.random.default_rng(0), spoken("请问药房在哪里")
    gap = np.zeros(int(delay_s * RATE))
    sound = np.pad(np.concatenate([question[: speech_span(question)[1]], gap, question]), RATE // 2)
    room = np.concatenate([[1], random.normal(0, 0.02, 4000) * np.exp(-np.arange(4000) / 700)])
    heard = np.convolve(sound, room)
    heard += at_level(random.normal(size=len(heard)), -50)
    assert timed_reply(question, heard)[0] == pytest.approx(delay_s + 0.03, abs=0.05)
