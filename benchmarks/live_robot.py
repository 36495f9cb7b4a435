"""The robot's services, each a process, in a virtual room."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event, Timer
from typing import NamedTuple

import psutil

from benchmarks import CONFIG
from benchmarks.virtual_room import VirtualRoom
from robot_qa import Config, load_config
from robot_qa.audio.cards import SoundCard
from robot_qa.services import WORKERS
from robot_qa.services.running import wait_until_ready

COMMAND = [sys.executable, "-m", "robot_qa"]
READY_S = 40


class LiveRobot(NamedTuple):
    config: Config
    processes: list[psutil.Process]
    ready_s: float


@contextmanager
def room() -> Iterator[SoundCard]:
    """Yields the patient's loudspeaker and a microphone beside it."""
    with tempfile.TemporaryDirectory() as folder, closing(VirtualRoom(Path(folder))) as server:
        server.open()
        os.environ.update(server.variables)
        with closing(SoundCard(CONFIG.audio)) as card:
            yield card


@contextmanager
def live_robot(knowledge: Path, engine: str) -> Iterator[LiveRobot]:
    """With its knowledge built."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        file = Path(folder, "config.toml")
        file.write_text(
            f'knowledge = ["{knowledge.absolute()}"]\ncache = "{CONFIG.cache}"\n'
            f'state = "."\nallow_sample = true\nbus.folder = "bus"\nspeak.engine = "{engine}"'
        )
        command = [*COMMAND, "--config", str(file)]
        subprocess.run([*command, "build"], check=True, stdout=subprocess.DEVNULL)
        subprocess.run([*command, "knowledge", "publish"], check=True, stdout=subprocess.DEVNULL)
        processes, started = [], time.monotonic()
        for name in ("bus", *WORKERS):
            processes.append(stack.enter_context(psutil.Popen([*command, "service", name])))
            stack.callback(processes[-1].terminate)
        too_late = Event()
        deadline = Timer(READY_S, too_late.set)
        deadline.start()
        stack.callback(deadline.cancel)
        if not wait_until_ready(load_config(file), too_late):
            raise RuntimeError("The services did not start.")
        yield LiveRobot(load_config(file), [*processes], time.monotonic() - started)
