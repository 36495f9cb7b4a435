import json
import os
import re
import shutil
import socket
import sys
import time
from select import select
from subprocess import PIPE, Popen

import numpy as np
import psutil
import pytest
import requests
import soundfile

from robot_qa.audio import to_pcm
from robot_qa.bus.messages import Alert, Fault, Play, Response, Status, Transcript, Utterance
from robot_qa.bus.peer import Bus
from tests.conftest import ROOT, eventually


def expect(bus, kind, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not isinstance(message := bus.receive(0.2), kind):
        assert time.monotonic() < deadline, f"no {kind.__name__}"
    return message


def await_services(bus, *names):
    waiting = set(names)
    while waiting:
        waiting.discard(expect(bus, Status).service)


def say(bus, turn, samples):
    offset = 0
    for number, piece in enumerate(np.array_split(samples, 4), 1):
        fields = {"offset": offset, "state": "end" if number == 4 else "speech"}
        bus.publish(Utterance(turn=turn, pcm=to_pcm(piece), ended=time.monotonic(), **fields))
        offset += len(piece)


def test_the_demo_goes_through_the_whole_bus_without_a_sound_card(cli, tmp_path):
    result = cli("demo")
    assert result.returncode == 0, result.stderr
    assert "fictional sample hospital" in result.stderr
    assert "heard: " in result.stdout and "answer: 抽血在门诊楼二楼" in result.stdout
    assert soundfile.info(tmp_path / "reply.wav").duration > 2


def test_emergencies_are_heard_even_with_no_valid_knowledge(start, bus_folder, tmp_path):
    (tmp_path / "bad.csv").write_text("问题,答案\n药房在哪,\n")
    start("service", "bus")
    with Bus(bus_folder, Status, Fault, Play, Response, Alert, private=True) as bus:
        bus.join(60)
        start("service", "answer", "--knowledge", tmp_path / "bad.csv")
        assert "row 2" in expect(bus, Fault).cause
        await_services(bus, "answer")
        bus.publish(Transcript(turn=1, text="药房在哪", ended=time.monotonic()))
        assert expect(bus, Response).act == "unknown"
        bus.publish(Transcript(turn=2, text="有人晕倒了", ended=time.monotonic()))
        assert expect(bus, Alert).turn == 2


def test_a_service_never_downloads(cli, config_file, tmp_path):
    config_file.write_text(config_file.read_text() + 'models.folder = "empty"')
    for name in ("recognize", "speak"):
        result = cli("service", name)
        assert result.returncode == 1 and "robot-qa setup" in result.stderr
    assert not (tmp_path / "empty").exists()


def test_a_service_without_knowledge_does_not_serve_the_sample(start, config_file, bus_folder):
    config_file.write_text(config_file.read_text().split("\n", 1)[1])
    start("service", "bus")
    start("service", "answer")
    with Bus(bus_folder, Status, Response, private=True) as bus:
        assert "fictional" in expect(bus, Status).fault
        bus.publish(Transcript(turn=1, text="在哪里抽血", ended=time.monotonic()))
        assert expect(bus, Response).act == "unknown"


def test_a_saved_file_is_spoken_with_its_own_sound_and_its_action(
    start, config_file, bus_folder, tmp_path
):
    table = tmp_path / "desk.csv"
    table.write_text("问题,答案,动作\n药房在哪,在一楼。,\n")
    config_file.write_text(config_file.read_text() + 'speak.engine = "pyttsx3"')
    for name in ("bus", "answer", "speak"):
        start("service", name, "--knowledge", table)
    with Bus(bus_folder, Status, Response, Play) as bus:

        def ask(turn):
            while expect(bus, Status).knowledge != turn:
                pass
            await_services(bus, "answer", "speak")
            bus.publish(Transcript(turn=turn, text="药房在哪", ended=time.monotonic()))
            return expect(bus, Response), expect(bus, Play)

        _, before = ask(1)
        table.write_text("问题,答案,动作\n药房在哪,已经搬到住院部大楼的三楼东边了。,go:pharmacy\n")
        response, after = ask(2)
    assert "搬到" in response.parts[0] and response.action == "go:pharmacy"
    assert len(after.pcm) > 2 * len(before.pcm)


def test_a_recorded_log_replays_through_one_service(start, cli, bus_folder, tmp_path, spoken):
    start("service", "bus")
    log = tmp_path / "log.jsonl"
    monitor = start("monitor", "--private", "--record", log, stdout=PIPE, stderr=PIPE, text=True)
    assert "patients' words" in monitor.stderr.readline()
    with Bus(bus_folder, private=True) as bus:
        bus.join()
        say(bus, 1, spoken("请问药房在哪里"))
        bus.publish(Transcript(turn=1, text="卫生间在哪里", ended=time.monotonic()))
        shown = [json.loads(monitor.stdout.readline()) for _ in range(5)]
    assert shown[-1]["text"] == "卫生间在哪里" and "pcm" not in shown[0]
    assert log.stat().st_mode & 0o077 == 0
    assert '"entry": "toilet"' in cli("replay", "answer", log).stdout
    assert "在哪里" in cli("replay", "recognize", log).stdout


def test_an_alert_reaches_the_webhook_and_the_metrics_and_is_acknowledged(
    start, cli, config_file, bus_folder, webhook
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    added = f'alert.webhook = "{webhook.url}"\nmetrics.port = {port}'
    config_file.write_text(config_file.read_text() + added)
    for name in ("bus", "answer", "alert", "metrics"):
        start("service", name)
    with Bus(bus_folder, Status, Alert, private=True) as bus:
        await_services(bus, "answer", "alert", "metrics")
        bus.publish(Transcript(turn=1, text="有人晕倒了", ended=time.monotonic()))
        alert = expect(bus, Alert)
    assert eventually(lambda: webhook.alerts)[0]["id"] == alert.id
    assert "晕" not in json.dumps(webhook.alerts, ensure_ascii=False)
    assert alert.id in cli("alerts").stdout
    assert 'replies_total{act="emergency"} 1' in requests.get(f"http://127.0.0.1:{port}").text
    assert cli("doctor", "--only", "alerts").returncode == 0 and webhook.alerts[-1]["drill"]
    assert cli("alerts", "--acknowledge", alert.id).returncode == 0
    assert cli("alerts").stdout == ""


def test_the_manuals_example_program_follows_an_action(start, config_file, bus_folder, tmp_path):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "bus.md").read_text(), re.S)
    (tmp_path / "robot-qa").mkdir()
    shutil.copy(config_file, tmp_path / "robot-qa")
    start("service", "bus")
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}
    response = Response(act="answer", entry="a", choices=(), parts=(), action="go:pharmacy")
    with Popen([sys.executable, "-c", example], stdout=PIPE, env=environment) as program:
        try:
            with Bus(bus_folder) as bus:
                bus.join(60)
                eventually(lambda: bus.publish(response) or select([program.stdout], [], [], 0)[0])
            assert b"driving" in program.stdout.readline()
        finally:
            program.kill()


@pytest.mark.slow
def test_a_hundred_turns_leave_no_words_or_sound_behind_and_memory_flat(
    start, config, bus_folder, spoken, built, tmp_path
):
    question, used = spoken("我想问一下那个"), []
    with (tmp_path / "log").open("wb") as log:
        names = ("bus", "recognize", "answer", "speak", "alert")
        started = [start("service", name, stdout=log, stderr=log) for name in names]
    processes = [psutil.Process(each.pid) for each in started]

    def files():
        found = [*config.cache.rglob("*"), *tmp_path.rglob("*")]
        return {file: file.read_bytes() for file in found if file.is_file()}

    with Bus(bus_folder, Status, Response, private=True) as bus:
        await_services(bus, *names[1:])
        before, written = files(), [each.io_counters().write_bytes for each in processes]
        for turn in range(1, 101):
            say(bus, turn, np.pad(np.concatenate([question, spoken("请问药房在哪里")]), turn * 20))
            assert expect(bus, Response).entry == "pharmacy"
            used.append(sum(process.memory_info().rss for process in processes))
    assert min(used[-10:]) < 1.05 * max(used[10:20])
    changed = {file.name for file, content in files().items() if before.get(file) != content}
    assert changed <= {"log"} and (tmp_path / "log").read_text().isascii()
    # Nor anywhere else: one question's sound is larger than this.
    now = [each.io_counters().write_bytes for each in processes]
    assert sum(now) - sum(written) < 64_000
