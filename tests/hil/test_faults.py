"""The fault table. After each row the robot answers rightly or says what is broken.

Processes are started again here as systemd would; `tests/system` shows that it does.
"""

import os
import shutil
import signal
import subprocess
import time
from contextlib import closing

import pytest
import zmq
from msgspec.structs import replace

from robot_qa.alerts.book import AlertBook
from robot_qa.audio import RATE, Sound
from robot_qa.audio.cards import SoundCard
from robot_qa.bus.endpoints import LARGEST_FRAME, open_socket, socket_path
from robot_qa.bus.messages import (
    TOPICS,
    Acknowledge,
    Alert,
    Fault,
    Response,
    Spoken,
    Status,
    Utterance,
)
from robot_qa.bus.peer import Bus
from robot_qa.hil.recording import record
from robot_qa.services import WORKERS
from robot_qa.speak.cache import SpeechCache
from robot_qa.speech_models import model_folder
from robot_qa.store.copies import served
from tests.bus.test_services import expect
from tests.conftest import KNOWLEDGE, eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]
RECOVERY_S = 10
NAMES = ("bus", *WORKERS)
QUESTION, CRY = "请问药房在哪里", "快来人啊，有人晕倒了"


class Ward:
    """The running robot, and a patient before it."""

    def __init__(self, config, start, spoken):
        self.config, self._start, self._spoken = config, start, spoken
        self.card = SoundCard(config.audio)
        self.bus = Bus(config.bus.folder, Status, Response, Spoken, Alert, Fault, Utterance)
        self.processes = {name: start("service", name) for name in NAMES}

    def restart(self, name):
        self.processes[name].kill()
        self.processes[name].wait()
        self.processes[name] = self._start("service", name)

    def await_health(self, timeout_s=RECOVERY_S):
        since, waiting = time.monotonic(), set(WORKERS)
        while waiting:
            status = expect(self.bus, Status, timeout_s)
            if status.time > since and not status.fault:
                waiting.discard(status.service)
            assert time.monotonic() - since < timeout_s, waiting

    def await_fault(self, words):
        eventually(lambda: words in (expect(self.bus, Status).fault or ""), RECOVERY_S)

    def say(self, text):
        self.card.close()
        record(self.card, 0.3)
        self.bus.arrived()
        self.card.play(Sound(self._spoken(text), RATE))

    def answers(self):
        self.say(QUESTION)
        while not (response := expect(self.bus, Response, 30)).parts:
            pass
        assert response.entry == "pharmacy"
        while expect(self.bus, Spoken, 30).turn != response.turn:
            pass


@pytest.fixture
def disk(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", folder]).returncode:
        pytest.skip("a small disk needs root")
    yield folder
    subprocess.run(["umount", "-l", folder], check=True)


@pytest.fixture
def table(tmp_path):
    return shutil.copy(KNOWLEDGE, tmp_path / "desk.csv")


@pytest.fixture
def ward(disk, room, built, cache, config_file, config, table, start, spoken, webhook):
    shutil.copytree(cache, disk / "cache")
    config_file.write_text(
        f'knowledge = ["{table}"]\ncache = "disk/cache"\nstate = "disk/state"\n'
        f'bus.folder = "{config.bus.folder}"\n'
        f'alert = {{ webhook = "{webhook.url}", call_aloud_s = 0, repeat_s = 2 }}'
    )
    config = replace(config, knowledge=(table,), cache=disk / "cache", state=disk / "state")
    ward = Ward(config, start, spoken)
    with ward.bus, closing(ward.card):
        ward.await_health(90)
        yield ward


@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_each_service_fails_in_the_middle_of_a_cry_for_help(ward, webhook, fault):
    for name in NAMES:
        webhook.alerts.clear()
        ward.say(CRY)
        expect(ward.bus, Utterance)
        if fault == "kill":
            ward.restart(name)
        else:
            ward.processes[name].send_signal(signal.SIGSTOP)
            time.sleep(3)
            ward.processes[name].send_signal(signal.SIGCONT)
        ward.await_health()
        if name != "audio":  # What a dead microphone did not hear cannot raise an alert.
            eventually(lambda: webhook.alerts, RECOVERY_S)
        time.sleep(9)  # the instruction, which nothing interrupts
        for alert in AlertBook(ward.config.state).open_alerts():
            ward.bus.publish(Acknowledge(id=alert.id))
        ward.answers()
    assert len(served(ward.config).entries) == 10


def test_the_sound_device_is_removed_and_returned(ward, room):
    ward.card.close()
    room.close()
    ward.await_fault("microphone")
    room.open()
    ward.await_health()
    ward.answers()


def test_the_disk_fills(ward, disk, table, webhook):
    with pytest.raises(OSError), (disk / "filler").open("wb", 0) as filler:
        while True:
            filler.write(bytes(4096))
    table.write_text(table.read_text() + "new,,食堂在哪,在负一楼。\n")
    ward.await_fault("free space")
    ward.answers()
    ward.say(CRY)
    eventually(lambda: webhook.alerts, RECOVERY_S)
    (disk / "filler").unlink()
    eventually(lambda: len(served(ward.config).entries) == 11, RECOVERY_S)
    eventually(AlertBook(ward.config.state).open_alerts, RECOVERY_S)


def test_cached_files_the_store_and_the_knowledge_file_are_corrupted(ward, table):
    sound = SpeechCache(ward.config).path(served(ward.config).entries[0].part)
    for file in (sound, *ward.config.cache.glob("*.sqlite")):
        file.write_bytes(os.urandom(file.stat().st_size))
    ward.answers()
    good = table.read_bytes()
    table.write_bytes(os.urandom(2000))
    ward.await_fault("still served")
    ward.restart("answer")
    ward.await_fault("still served")
    ward.answers()
    table.write_bytes(good)
    (ward.config.state / "knowledge.sqlite").write_bytes(os.urandom(20000))
    ward.await_fault("Restore a backup")
    ward.answers()


def test_malformed_and_oversized_messages_and_a_second_instance(ward, cli):
    for channel in ("public", "private"):
        with open_socket(zmq.PUB) as publisher:
            publisher.connect(f"ipc://{socket_path(ward.config.bus.folder, channel, 'publish')}")
            time.sleep(0.5)
            for topic, _ in TOPICS.values():
                for rest in ([], [b"{"], [b'{"version":2}'], [b"[" * 99999], [b"{}", b"x", b"y"]):
                    publisher.send_multipart([topic, *rest])
            publisher.send_multipart([b"utterance", b'{"state":"end","ended":0}', bytes(9_000_001)])
            publisher.send_multipart([b"alert", bytes(LARGEST_FRAME + 1)])
            time.sleep(1)
    for command in (["run"], ["service", "bus"], ["service", "answer"], ["service", "audio"]):
        assert "is running" in cli(*command).stderr
    ward.await_health()
    ward.answers()
    assert all(process.poll() is None for process in ward.processes.values())


def test_a_model_is_corrupted(start, cli, config, config_file, tmp_path):
    source = model_folder("whisper-small", config.models)
    copy = shutil.copytree(source, tmp_path / "models" / source.name)
    with (copy / "decoder.onnx").open("r+b") as file:
        file.seek(50_000_000)
        file.write(bytes(16))
    config_file.write_text(config_file.read_text() + 'models.folder = "models"')
    start("service", "bus")
    with Bus(config.bus.folder, Fault) as bus:
        bus.join(60)
        start("service", "recognize")
        assert "decoder.onnx: damaged. Run `robot-qa setup`" in expect(bus, Fault).cause
    assert "decoder.onnx: damaged" in cli("doctor", "--only", "models").stdout


def test_a_build_is_killed_at_random_points(start, cli, config_file, tmp_path):
    config_file.write_text(f'knowledge = ["{KNOWLEDGE}"]\ncache = "own"\nspeak.engine = "pyttsx3"')
    sounds = tmp_path / "own" / "speech"
    for rendered in (0, 3, 11, 17):
        build = start("build")
        eventually(lambda n=rendered: sounds.parent.exists() and len([*sounds.glob("*")]) >= n)
        build.kill()
    assert cli("build").returncode == 0
    assert "all rendered" in cli("doctor", "--only", "knowledge").stdout
    assert "answer pharmacy" in cli("ask", QUESTION).stdout
