"""One robot's life under a real systemd. The tests run in order, each from where the last ended."""

import hashlib
import os
import re
import shutil
import threading
import time
from collections import deque
from contextlib import suppress

import numpy as np
import pytest

from robot_qa.audio import RATE, from_pcm, to_pcm
from robot_qa.services import NAMES, WORKERS
from tests.conftest import KNOWLEDGE, eventually
from tests.unit.test_recognition import sounds

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
UNITS = [f"robot-qa-{name}.service" for name in ("bus", *WORKERS)]
INSTALL = ("bash", "/media/stick/install")
BLOCK = RATE // 50
# ALSA's file plug-in has no clock, so pipes give it one.
SOUND_CARD = """
pcm.!default {
  type asym
  capture.pcm { type plug slave { pcm microphone rate 16000 channels 1 format S16_LE } }
  playback.pcm { type plug slave { pcm loudspeaker rate 16000 channels 1 format S16_LE } }
}
pcm.microphone { type file slave.pcm null file /dev/null infile /srv/microphone }
pcm.loudspeaker { type file slave.pcm null file /srv/loudspeaker }
"""


class PipedSound:
    def __init__(self, root):
        (root / "etc" / "asound.conf").write_text(SOUND_CARD)
        self._pipes, self._said, self.played = [], deque(), bytearray()
        for name in ("microphone", "loudspeaker"):
            os.mkfifo(root / "srv" / name)
            (root / "srv" / name).chmod(0o666)
            self._pipes.append(os.open(root / "srv" / name, os.O_RDWR | os.O_NONBLOCK))
        threading.Thread(target=self._tick, daemon=True).start()

    def say(self, samples):
        self.played.clear()
        self._said.extend(np.pad(samples, (0, -len(samples) % BLOCK)).reshape(-1, BLOCK))

    def _tick(self):
        due = time.monotonic()
        while True:
            with suppress(BlockingIOError):
                block = self._said.popleft() if self._said else np.zeros(BLOCK)
                os.write(self._pipes[0], to_pcm(block))
            with suppress(BlockingIOError):
                self.played += os.read(self._pipes[1], 2 * BLOCK)
            due += BLOCK / RATE
            time.sleep(max(due - time.monotonic(), 0))


@pytest.fixture(scope="module")
def sound(container):
    return PipedSound(container.root)


@pytest.fixture
def answers(container, sound, shared_robot, spoken):
    def check(words="yi lou da ting xi ce"):
        eventually(
            lambda: not container.run("robot-qa", "doctor", "--only=bus", check=False).returncode
        )
        sound.say(spoken("请问药房在哪里"))
        eventually(lambda: any(sound.played))
        eventually(lambda: not any(sound.played[-3 * RATE :]))
        reply = from_pcm(bytes(sound.played))
        assert words in sounds(shared_robot.recognizer.transcribe(reply))

    return check


def release(container):
    return (container.root / "opt" / "robot-qa" / "current").readlink()


def test_it_installs_offline_once_an_alert_route_is_chosen(container, sound, cache, built):
    assert "--webhook URL, or --local-only" in container.run(*INSTALL, check=False).stderr
    refused = container.run(*INSTALL, "--webhook", "http://127.0.0.1:9/none", check=False)
    assert "webhook failed" in refused.stdout, refused.stderr
    # Rendering is tested elsewhere, and takes minutes.
    shutil.copytree(cache / "speech", container.root / "var/cache/robot-qa/speech")
    container.run("chown", "-R", "robot-qa:", "/var/cache/robot-qa")
    container.run(*INSTALL, "--local-only", "--place", '门诊"大厅')
    assert "no entries" in container.run("robot-qa", "doctor", "--only=bus", check=False).stdout


def test_it_answers_a_spoken_question_through_the_units(container, answers):
    shutil.copy(KNOWLEDGE, container.root / "srv/robot-qa/knowledge")
    answers()
    container.run("robot-qa", "doctor")
    assert "药房" not in container.run("journalctl").stdout


def test_the_units_are_valid_and_sandboxed(container):
    units = [f"robot-qa-{name}.service" for name in NAMES]
    verdict = container.run("systemd-analyze", "verify", "robot-qa.target", *units)
    assert verdict.stdout + verdict.stderr == ""
    for unit in units:
        report = container.run("systemd-analyze", "security", unit).stdout
        exposure = float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1])
        print(unit, exposure)
        assert exposure <= 3


def test_a_killed_or_frozen_service_is_started_again(container, answers):
    def restarts():
        shown = container.run("systemctl", "show", "-p", "NRestarts", "--value", *UNITS)
        return [*map(int, shown.stdout.split())]

    assert restarts() == [0] * len(UNITS)
    for count, signal in enumerate(("KILL", "STOP"), 1):
        container.run("systemctl", "kill", "-s", signal, *UNITS)
        eventually(lambda count=count: min(restarts()) == count)
        answers()


def test_it_comes_back_after_a_power_cut(container, answers):
    container.pull_the_power()
    container.boot()
    answers()


def test_reinstall_upgrade_rollback_and_uninstall_keep_what_the_hospital_made(container, answers):
    config, stick = container.root / "etc/robot-qa/config.toml", container.root / "media/stick"
    config.write_text(settings := config.read_text() + "call_aloud_s = 60\n")
    first = release(container)
    container.run(*INSTALL)
    assert release(container) == first
    (stick / "docs" / "news").write_text("later")
    with (stick / "SHA256SUMS").open("a") as sums:
        sums.write(f"{hashlib.sha256(b'latest').hexdigest()}  ./docs/news\n")
    assert "damaged" in container.run(*INSTALL, check=False).stderr
    (stick / "docs" / "news").write_text("latest")
    container.run(*INSTALL)
    assert release(container) != first
    answers()
    container.run("robot-qa-install", "--rollback")
    assert release(container) == first
    answers()
    container.run("robot-qa-install", "--uninstall")
    assert not (container.root / "opt/robot-qa").exists() and config.read_text() == settings
    assert "robot-qa" not in container.run("systemctl", "list-units", "--state=active").stdout
    for kept in ("srv/robot-qa/knowledge/knowledge.csv", "var/lib/robot-qa/knowledge.sqlite"):
        assert (container.root / kept).exists()
