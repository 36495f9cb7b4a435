import json
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.virtual_room import VirtualRoom
from robot_qa import Robot, load_config
from robot_qa.audio.files import resampled
from robot_qa.speak.speaker import fixed_parts

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
KNOWLEDGE = ROOT / "tests" / "data" / "knowledge.csv"
COMMAND = [sys.executable, "-m", "robot_qa"]


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


@pytest.fixture(scope="session")
def cache(request):
    """Shared and kept, so that each text is rendered once. `pytest --cache-clear` empties it."""
    return request.config.cache.mkdir("robot-qa")


@pytest.fixture(scope="session")
def built(shared_robot):
    """All the speech is rendered, so that no service is busy with it."""
    shared_robot.speech(*fixed_parts(shared_robot.config), *shared_robot.knowledge.speakable())


@pytest.fixture
def bus_folder():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths are too long for a socket
        yield Path(folder)


@pytest.fixture
def config_file(tmp_path, cache, bus_folder):
    file = tmp_path / "config.toml"
    file.write_text(
        f'knowledge = ["{KNOWLEDGE}"]\ncache = "{cache}"\nbus.folder = "{bus_folder}"\n'
        'state = "state"\nalert.local_only = true\n'
    )
    return file


@pytest.fixture
def config(config_file):
    return load_config(config_file)


@pytest.fixture(scope="session")
def shared_robot(cache):
    (cache / "config.toml").write_text('cache = "."')
    return Robot(KNOWLEDGE, load_config(cache / "config.toml"))


@pytest.fixture
def robot(shared_robot):
    shared_robot.forget()
    return shared_robot


@pytest.fixture(scope="session")
def spoken(shared_robot):
    """A text as 16 kHz speech."""
    return lambda text: resampled(shared_robot.speech(text))


@pytest.fixture
def room(bus_folder, monkeypatch):
    """Virtual sound devices, for this process and those that it starts."""
    (bus_folder / "sound").mkdir()
    room = VirtualRoom(bus_folder / "sound")
    for name, value in room.variables.items():
        monkeypatch.setenv(name, value)
    room.open()
    yield room
    room.close()


@pytest.fixture
def webhook():
    """A hospital's alert system. Set `status` and `reply`; read `alerts`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.alerts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()
            self.wfile.write(server.reply)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts, server.status, server.reply = [], 200, b""
        server.url = f"http://127.0.0.1:{server.server_port}/secret-token"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def cli(config_file):
    def run(*arguments):
        command = [*COMMAND, "--config", config_file, *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=config_file.parent)

    return run


@pytest.fixture
def start(config_file):
    """Starts a long-running command, and kills it after the test."""
    processes = []

    def launch(*arguments, **options):
        command = [*COMMAND, "--config", config_file, *arguments]
        processes.append(subprocess.Popen(command, **options))
        return processes[-1]

    yield launch
    for process in processes:
        process.kill()
        process.wait()
