"""Where sound comes from and goes to: the sound card, or a recording in its place."""

import logging
import queue
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np
import soxr

from robot_qa.audio import NOTHING, RATE, Samples, Sound
from robot_qa.audio.files import resampled
from robot_qa.audio.playback import BLOCK_S, QUIET, Playback
from robot_qa.config import AudioSettings
from robot_qa.errors import RobotQAError

DEAD_AFTER_S = 2.0
LOUDSPEAKER_RETRY_S = 5.0  # Each try leaves a gap in what the microphone hears.
DRIFT_BLOCKS = 200
READ_BLOCKS, IDLE_READ_BLOCKS = 2, 8  # Waking is much of what listening costs.
log = logging.getLogger(__name__)


class Capture(NamedTuple):
    heard: Samples
    played: Samples
    """What went to the loudspeaker meanwhile."""


NO_CAPTURE = Capture(NOTHING, NOTHING)


class Card(Protocol):
    playback: Playback
    fault: str | None
    """Why it can hear but not speak."""
    idle: bool
    """Set while nobody is waiting, so that sound may come in longer pieces."""

    def read(self) -> Capture:
        """The microphone's next samples, waiting a moment at most. Raises if it is broken."""

    def play(self, sound: Sound) -> None:
        """Queue a sound behind those already playing."""

    def close(self) -> None: ...


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise RobotQAError(f"{error}. Install it: apt install libportaudio2") from None
    return sounddevice


@contextmanager
def _opening(device: str) -> Iterator[None]:
    try:
        yield
    except (_portaudio().PortAudioError, ValueError) as error:
        raise RobotQAError(
            f"The {device} cannot be opened ({' '.join(str(error).split())}). Plug it in,"
            " or name it under [audio]; `robot-qa doctor` lists the devices."
        ) from None


def play_once(sound: Sound, settings: AudioSettings) -> None:
    """Needs no microphone."""
    portaudio = _portaudio()
    with _opening("loudspeaker"):
        device = portaudio.query_devices(settings.loudspeaker, "output")
        rate, channels = int(device["default_samplerate"]), min(device["max_output_channels"], 2)
        samples = np.repeat(resampled(sound, rate)[:, None], channels, axis=1)
        portaudio.play(samples, rate, blocking=True, device=device["index"])


def device_names() -> list[str]:
    return [device["name"] for device in _portaudio().query_devices()]


class SoundCard:
    """Opens the devices at their own rates, and again after they fail."""

    def __init__(self, settings: AudioSettings) -> None:
        self._portaudio = _portaudio()
        self._settings = settings
        self._streams: ExitStack | None = None
        self._captured: queue.SimpleQueue[list[tuple[np.ndarray, Samples]]] = queue.SimpleQueue()
        self._batch: list[tuple[np.ndarray, Samples]] = []
        self._played: deque[Samples] = deque(maxlen=DRIFT_BLOCKS)
        self._unpaired = NOTHING
        self._surplus = self._overflows = 0
        self._last_in = self._last_out = 0.0
        self.playback = Playback()
        self.fault: str | None = None
        self.idle = False

    def read(self) -> Capture:
        if time.monotonic() - self._last_out > (
            LOUDSPEAKER_RETRY_S if self.fault else DEAD_AFTER_S
        ):
            self.close()
        if self._streams is None:
            self._open()
        try:
            blocks, played = zip(*self._captured.get(timeout=0.1), strict=True)
        except queue.Empty:
            if time.monotonic() - self._last_in < DEAD_AFTER_S:
                return NO_CAPTURE
            self.close()
            raise RobotQAError("The microphone stopped. Check its cable.") from None
        if self._overflows:
            log.warning("The microphone overflowed %d times.", self._overflows)
            self._overflows = 0
        # A first buffer can hold garbage.
        mono = np.clip(np.nan_to_num(np.concatenate(blocks)), -1, 1).mean(axis=1)
        heard = self._resampler.resample_chunk(mono)
        # The resampler holds some samples back, so their partners wait too.
        reference = np.concatenate([self._unpaired, *played])
        reference = np.pad(reference, (0, max(len(heard) - len(reference), 0)))
        self._unpaired = reference[len(heard) :]
        return Capture(heard, reference[: len(heard)])

    def play(self, sound: Sound) -> None:
        if self._streams is not None and not self.fault:
            self.playback.add(sound, self._out_rate)

    def close(self) -> None:
        if self._streams is not None:
            self._streams.close()
        self._streams, self._captured = None, queue.SimpleQueue()
        self._unpaired = NOTHING
        self._played.clear()
        self.playback.clear()

    def _open(self) -> None:
        portaudio = self._portaudio
        # PortAudio lists devices only when it starts, so a replugged one needs a restart.
        portaudio._terminate()
        portaudio._initialize()
        with ExitStack() as streams:
            with _opening("microphone"):
                microphone = self._format(self._settings.microphone, "input")
                # The better filters hold the sound back for longer.
                self._resampler = soxr.ResampleStream(
                    microphone["blocksize"] / BLOCK_S, RATE, 1, quality="LQ"
                )
                streams.enter_context(portaudio.InputStream(callback=self._capture, **microphone))
            try:
                with _opening("loudspeaker"):
                    loudspeaker = self._format(self._settings.loudspeaker, "output")
                    self._out_rate: int = loudspeaker["samplerate"]
                    streams.enter_context(
                        portaudio.OutputStream(callback=self._emit, **loudspeaker)
                    )
                self.fault = None
            except RobotQAError as error:  # A cry for help can still raise an alert.
                self.fault = str(error)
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
        # If the loudspeaker's clock is the faster, its samples would come after their own echo.
        self._surplus = self._surplus + 1 if len(self._played) > 2 else 0
        if self._surplus > DRIFT_BLOCKS:
            self._played.popleft()
        self._batch.append((block.copy(), self._played.popleft() if self._played else QUIET))
        if len(self._batch) >= (IDLE_READ_BLOCKS if self.idle else READ_BLOCKS):
            self._captured.put(self._batch)
            self._batch = []

    def _emit(self, block: np.ndarray, *_: Any) -> None:
        self._last_out = time.monotonic()
        samples, reference = self.playback.next() or (QUIET[:1], QUIET)
        block[:] = samples[:, None]
        self._played.append(reference)


class RecordedCard:
    """Stands in for a sound card: it hears what it is given, and keeps what is played."""

    fault: str | None = None
    idle = False

    def __init__(self, paced: bool = True) -> None:
        self.playback = Playback()
        self.played: list[Sound] = []
        self._heard: deque[Samples] = deque()
        self._block_s = BLOCK_S * paced

    def hear(self, samples: Samples) -> None:
        self._heard.extend(np.pad(samples, (0, -len(samples) % len(QUIET))).reshape(-1, len(QUIET)))

    def read(self) -> Capture:
        time.sleep(self._block_s)
        _, played = self.playback.next() or (QUIET, QUIET)
        return Capture(self._heard.popleft() if self._heard else QUIET, played)

    def play(self, sound: Sound) -> None:
        self.played.append(sound)
        self.playback.add(sound, RATE)

    def close(self) -> None:
        self._heard.clear()
