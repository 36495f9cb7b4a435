"""Where sound comes from and goes to: the sound card, or a recording in its place."""

import logging
import queue
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

import numpy as np
import soxr

from robot_qa.audio import RATE, Samples, Sound
from robot_qa.audio.files import resampled
from robot_qa.config import AudioSettings
from robot_qa.errors import RobotQAError

BLOCK_S = 0.032
DEAD_AFTER_S = 2.0
NOTHING = np.zeros(0, np.float32)
log = logging.getLogger(__name__)


class Card(Protocol):
    def read(self) -> Samples:
        """The microphone's next samples, waiting a moment at most. Raises if it is broken."""

    def play(self, sound: Sound) -> None:
        """Queue a sound behind those already playing."""

    def silence(self) -> None: ...

    @property
    def playing(self) -> bool: ...

    def close(self) -> None: ...


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise RobotQAError(f"{error}. Install it: apt install libportaudio2") from None
    return sounddevice


@contextmanager
def _opening_devices() -> Iterator[None]:
    try:
        yield
    except (_portaudio().PortAudioError, ValueError) as error:
        raise RobotQAError(
            f"The sound devices cannot be opened ({' '.join(str(error).split())}). Plug them in,"
            " or name them under [audio]; `python -m sounddevice` lists them."
        ) from None


def play_once(sound: Sound, settings: AudioSettings) -> None:
    """Needs no microphone."""
    portaudio = _portaudio()
    with _opening_devices():
        device = portaudio.query_devices(settings.loudspeaker, "output")
        rate, channels = int(device["default_samplerate"]), min(device["max_output_channels"], 2)
        samples = np.repeat(resampled(sound, rate)[:, None], channels, axis=1)
        portaudio.play(samples, rate, blocking=True, device=device["index"])


class SoundCard:
    """Opens the devices at their own rates, and again after they fail."""

    def __init__(self, settings: AudioSettings) -> None:
        self._portaudio = _portaudio()
        self._settings = settings
        self._streams: ExitStack | None = None
        self._captured: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()
        self._blocks: deque[Samples] = deque()
        self._overflows = 0

    def read(self) -> Samples:
        if self._streams is None:
            self._open()
        try:
            block = self._captured.get(timeout=2 * BLOCK_S)
        except queue.Empty:
            block = None
        if time.monotonic() - min(self._last_in, self._last_out) > DEAD_AFTER_S:
            self.close()
            raise RobotQAError("The microphone or the loudspeaker stopped. Check its cable.")
        if self._overflows:
            log.warning("The microphone overflowed %d times.", self._overflows)
            self._overflows = 0
        if block is None:
            return NOTHING
        # A first buffer can hold garbage.
        mono = np.clip(np.nan_to_num(block), -1, 1).mean(axis=1)
        samples: Samples = self._resampler.resample_chunk(mono)
        return samples

    def play(self, sound: Sound) -> None:
        if self._streams is not None:
            samples, size = resampled(sound, self._out_rate), int(self._out_rate * BLOCK_S)
            self._blocks.extend(np.pad(samples, (0, -len(samples) % size)).reshape(-1, size))

    def silence(self) -> None:
        self._blocks.clear()

    @property
    def playing(self) -> bool:
        return bool(self._blocks)

    def close(self) -> None:
        if self._streams is not None:
            self._streams.close()
        self._streams = None
        self.silence()

    def _open(self) -> None:
        portaudio = self._portaudio
        # PortAudio lists devices only when it starts, so a replugged one needs a restart.
        portaudio._terminate()
        portaudio._initialize()
        with _opening_devices(), ExitStack() as streams:
            microphone = self._format(self._settings.microphone, "input")
            loudspeaker = self._format(self._settings.loudspeaker, "output")
            self._out_rate: int = loudspeaker["samplerate"]
            self._resampler = soxr.ResampleStream(microphone["samplerate"], RATE, 1)
            streams.enter_context(portaudio.InputStream(callback=self._capture, **microphone))
            streams.enter_context(portaudio.OutputStream(callback=self._emit, **loudspeaker))
            self._streams = streams.pop_all()
        self._last_in = self._last_out = time.monotonic() + DEAD_AFTER_S  # a slow start is allowed

    def _format(self, name: str | None, kind: str) -> dict[str, Any]:
        device = self._portaudio.query_devices(name, kind)
        rate = int(device["default_samplerate"])
        return {
            "device": device["index"],
            "samplerate": rate,
            "channels": min(device[f"max_{kind}_channels"], 2),
            "blocksize": int(rate * BLOCK_S),
            "latency": "low",
        }

    def _capture(self, block: np.ndarray, _frames: int, _time: Any, status: Any) -> None:
        self._last_in = time.monotonic()
        self._overflows += status.input_overflow
        self._captured.put(block.copy())

    def _emit(self, block: np.ndarray, *_: Any) -> None:
        self._last_out = time.monotonic()
        try:
            block[:] = self._blocks.popleft()[:, None]
        except IndexError:
            block.fill(0)


class RecordedCard:
    """Stands in for a sound card: it hears what it is given, and keeps what is played."""

    playing = False

    def __init__(self) -> None:
        self.played: list[Sound] = []
        self._heard: deque[Samples] = deque()

    def hear(self, samples: Samples) -> None:
        self._heard.extend(np.array_split(samples, len(samples) // int(RATE * BLOCK_S) + 1))

    def read(self) -> Samples:
        time.sleep(BLOCK_S)
        return self._heard.popleft() if self._heard else np.zeros(int(RATE * BLOCK_S), np.float32)

    def play(self, sound: Sound) -> None:
        self.played.append(sound)

    def silence(self) -> None:
        """Its sounds take no time, so none is ever cut short."""

    def close(self) -> None:
        self._heard.clear()
