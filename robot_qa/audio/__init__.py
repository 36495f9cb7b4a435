"""Sound: files, devices, and finding speech in a stream."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
"""Hz, of everything that the robot hears."""

Samples = NDArray[np.float32]
"""Mono, from -1 to 1."""
NOTHING: Samples = np.zeros(0, np.float32)


class Sound(NamedTuple):
    """Samples at any rate."""

    samples: Samples
    rate: int


def to_pcm(samples: Samples) -> bytes:
    """Signed 16-bit little-endian."""
    return (np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def from_pcm(pcm: bytes) -> Samples:
    return np.frombuffer(pcm, "<i2", len(pcm) // 2).astype(np.float32) / np.float32(32768)
