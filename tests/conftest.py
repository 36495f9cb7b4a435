import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from robot_qa import Robot, load_config
from robot_qa.audio.files import resampled

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent
KNOWLEDGE = ROOT / "tests" / "data" / "knowledge.csv"
COMMAND = [sys.executable, "-m", "robot_qa"]


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Shared, so that each text is rendered once for all the tests."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def bus_folder():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths are too long for a socket
        yield Path(folder)


@pytest.fixture
def config_file(tmp_path, cache, bus_folder):
    file = tmp_path / "config.toml"
    file.write_text(
        f'knowledge = ["{KNOWLEDGE}"]\ncache = "{cache}"\nbus.folder = "{bus_folder}"\n'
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
