import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from robot_qa.audio import RATE, from_pcm, to_pcm

RAW = ["--raw", "--format=s16le", f"--rate={RATE}", "--channels=1", "--latency-msec=30"]


class Lobby:
    """A private sound server, with a 48 kHz stereo microphone and loudspeaker for the robot."""

    def __init__(self, folder):
        self._folder = folder
        self.environment = os.environ | {
            "PULSE_RUNTIME_PATH": str(folder),
            "PULSE_SERVER": f"unix:{folder}/socket",
            "PULSE_SOURCE": "microphone.monitor",
            "PULSE_SINK": "loudspeaker",
        }

    def open(self):
        modules = [f"module-native-protocol-unix socket={self._folder}/socket auth-anonymous=1"]
        for name in ("microphone", "loudspeaker"):
            modules.append(f"module-null-sink sink_name={name} rate=48000 channels=2 norewinds=1")
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        self._server = subprocess.Popen(
            [*command, *(f"--load={module}" for module in modules)], env=self.environment
        )
        while self._run("pactl", "get-sink-mute", "loudspeaker").returncode:
            assert self._server.poll() is None
            time.sleep(0.1)

    def close(self):
        self._server.terminate()
        self._server.wait()

    def feed_back(self):
        """The microphone hears the loudspeaker."""
        loop = ["source=loudspeaker.monitor", "sink=microphone", "latency_msec=30"]
        self._run("pactl", "load-module", "module-loopback", *loop, check=True)

    def ask(self, question, wait):
        """Play a question, and return what the loudspeaker gave out until `wait` returned."""
        recording = self._folder / "loudspeaker.raw"
        command = ["parec", "-d", "loudspeaker.monitor", *RAW, recording]
        with subprocess.Popen(command, env=self.environment) as recorder:
            try:
                pcm = to_pcm(np.pad(question, RATE // 2))
                self._run("pacat", "-d", "microphone", *RAW, input=pcm, check=True)
                wait()
            finally:
                recorder.send_signal(signal.SIGINT)
        return from_pcm(recording.read_bytes())

    def _run(self, *command, **options):
        return subprocess.run(command, env=self.environment, capture_output=True, **options)


@pytest.fixture
def lobby():
    with tempfile.TemporaryDirectory() as folder:
        lobby = Lobby(Path(folder))
        lobby.open()
        yield lobby
        lobby.close()
