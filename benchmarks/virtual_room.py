"""A private sound server, for the benchmarks and the tests."""

import os
import subprocess
import time
from pathlib import Path


class VirtualRoom:
    """48 kHz stereo. Every microphone in it hears every loudspeaker, the robot's own too."""

    def __init__(self, folder: Path) -> None:
        self._socket = folder / "socket"
        self.variables = {
            "PULSE_RUNTIME_PATH": str(folder),
            "PULSE_SERVER": f"unix:{self._socket}",
            "PULSE_SOURCE": "room.monitor",
            "PULSE_SINK": "room",
        }

    def open(self) -> None:
        modules = [
            f"module-native-protocol-unix socket={self._socket} auth-anonymous=1",
            "module-null-sink sink_name=room rate=48000 channels=2 norewinds=1",
        ]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
        environment = os.environ | self.variables
        self._server = subprocess.Popen(
            [*command, *(f"--load={module}" for module in modules)],
            env=environment,
            stderr=subprocess.DEVNULL,
        )
        probe = ["pactl", "get-sink-mute", "room"]
        while subprocess.run(probe, env=environment, capture_output=True).returncode:
            if self._server.poll() is not None:
                raise RuntimeError("pulseaudio did not start")
            time.sleep(0.1)

    def close(self) -> None:
        self._server.terminate()
        self._server.wait()
