"""The loudspeaker's queue. The sound card's own thread takes from it."""

from collections import deque

import numpy as np

from robot_qa.audio import RATE, Samples, Sound
from robot_qa.audio.files import resampled

BLOCK_S = 0.01  # A sound card holds several blocks each way, and the patient waits through them.
QUIET: Samples = np.zeros(int(RATE * BLOCK_S), np.float32)
REWIND = 40  # blocks; what was said as the interruption began was not heard
Block = tuple[Samples, Samples]
"""At the device's rate, and at the microphone's for the echo canceller."""


class Playback:
    def __init__(self) -> None:
        self._blocks: deque[Block] = deque()
        self._recent: deque[Block] = deque(maxlen=REWIND)
        self.held = False

    @property
    def busy(self) -> bool:
        return bool(self._blocks)

    def add(self, sound: Sound, device_rate: int) -> None:
        count = int(len(sound.samples) / sound.rate / BLOCK_S) + 1

        def blocks(rate: int) -> np.ndarray:
            length = count * int(rate * BLOCK_S)
            samples = resampled(sound, round(length / count / BLOCK_S))[:length]
            return np.pad(samples, (0, length - len(samples))).reshape(count, -1)

        self._blocks.extend(list(zip(blocks(device_rate), blocks(RATE), strict=True)))

    def next(self) -> Block | None:
        try:
            block = None if self.held else self._blocks.popleft()
        except IndexError:  # Asking first would race with `clear`.
            return None
        if block:
            self._recent.append(block)
        return block

    def hold(self) -> None:
        self.held = True

    def resume(self) -> None:
        if self.held:
            self._blocks.extendleft(reversed(self._recent))
            self._recent.clear()
        self.held = False

    def clear(self) -> None:
        self._blocks.clear()
        self._recent.clear()
        self.held = False
