"""Records a room, and finds sounds in the recording."""

from collections.abc import Callable

import numpy as np

from robot_qa.audio import NOTHING, RATE, Samples
from robot_qa.audio.cards import Card
from robot_qa.audio.voice import level_db

STEP = RATE // 100  # samples
SOUND_DB = 35  # below a clip's loudest step; quieter is not part of its speech
REPLY_BELOW_DB, REPLY_ABOVE_DB = 30, 10  # against the question, and the room's quietest
STANDS_OUT = 12  # standard deviations of the correlation


def record(card: Card, seconds: float, done: Callable[[], bool] = lambda: False) -> Samples:
    blocks, length = [NOTHING], 0
    while length < seconds * RATE and not done():
        blocks.append(card.read().heard)
        length += len(blocks[-1])
    return np.concatenate(blocks)


def locate(clip: Samples, recording: Samples) -> int | None:
    """Where the clip starts, by its phases alone, which a room's colour leaves sharp."""
    size = 1 << (len(recording) + len(clip)).bit_length()
    cross = np.fft.rfft(recording, size) * np.fft.rfft(clip, size).conj()
    strength = np.abs(cross)
    matches = np.abs(np.fft.irfft(cross / (strength + 0.1 * strength.mean() + 1e-12)))
    start = int(matches[: len(recording)].argmax())
    return start if matches[start] > STANDS_OUT * matches.std() else None


def levels(samples: Samples) -> np.ndarray:
    return level_db(samples[: len(samples) // STEP * STEP].reshape(-1, STEP))


def speech_span(clip: Samples) -> tuple[int, int]:
    """Its first sound and its last, in samples."""
    steps = levels(clip)
    loud = np.flatnonzero(steps > steps.max() - SOUND_DB)
    return int(loud[0]) * STEP, (int(loud[-1]) + 1) * STEP


def reply_start(recording: Samples, question_end: int) -> int | None:
    """The first sound that rises from the question's dying echo."""
    steps, end = levels(recording), question_end // STEP
    after = steps[end:]
    if len(after) < 5 or not end:
        return None
    smooth = np.max(np.lib.stride_tricks.sliding_window_view(after, 5), axis=1)
    quietest = np.minimum.accumulate(smooth)[:-1]
    needed = np.maximum(quietest + REPLY_ABOVE_DB, steps[:end].max() - REPLY_BELOW_DB)
    risen = np.flatnonzero(after[5:] > needed)
    return (end + 5 + int(risen[0])) * STEP if len(risen) else None
