"""Notices speech that Whisper left out. It may stop at a full stop, and a cry may follow that."""

import numpy as np

from robot_qa.audio import Samples
from robot_qa.audio.voice import level_db
from robot_qa.recognize.whisper_encoder import POSITION

LAST_SYLLABLE, PAUSE_WITHIN = 12, 30  # positions after the last token's
FASTEST_CHARACTER = 8  # positions
LEFT_OUT = 20  # positions of speech
SPEECH_WITHIN_DB = 15


def position_of(queries: np.ndarray, keys: list[np.ndarray]) -> int:
    """Where in the speech the aligning heads look, for one token."""
    scores = [np.einsum("pd,d->p", k, q) for q, k in zip(queries, keys, strict=True)]
    return int(np.median(np.argmax(scores, axis=1)))


def untranscribed_from(speech: Samples, last_position: int, characters: int) -> int | None:
    """The sample where to go on, if speech follows what was written down."""
    last_position = max(last_position, characters * FASTEST_CHARACTER)
    levels = level_db(speech[: len(speech) // POSITION * POSITION].reshape(-1, POSITION))
    after = levels[last_position + LAST_SYLLABLE :]
    if len(after) < LEFT_OUT:
        return None
    if np.count_nonzero(after > np.percentile(levels, 90) - SPEECH_WITHIN_DB) < LEFT_OUT:
        return None
    return (last_position + LAST_SYLLABLE + int(after[:PAUSE_WITHIN].argmin())) * POSITION
