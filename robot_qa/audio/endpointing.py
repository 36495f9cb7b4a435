"""Cuts the microphone's stream into utterances."""

from collections import deque
from typing import NamedTuple

import numpy as np

from robot_qa.audio import Samples
from robot_qa.audio.voice import (
    FRAME,
    FRAME_S,
    MARGIN,
    SHORTEST_SPEECH,
    SPEECH_GOES_ON,
    SPEECH_STARTS,
)

LONGEST_UTTERANCE_S = 29.0  # Endless talk goes on as the next utterance.
PIECE_FRAMES = 8


class Piece(NamedTuple):
    samples: Samples
    first: bool
    final: bool


class Endpointer:
    def __init__(self, end_silence_s: float) -> None:
        self._end_frames = round(end_silence_s / FRAME_S)
        self._before: deque[Samples] = deque(maxlen=MARGIN // FRAME + SHORTEST_SPEECH)
        self._unsent: list[Samples] = []
        self._voiced = self._silent = self._length = 0

    @property
    def in_utterance(self) -> bool:
        return self._length > 0

    def push(self, frame: Samples, speech_probability: float) -> Piece | None:
        if not self.in_utterance:
            self._before.append(frame)
            self._voiced = self._voiced + 1 if speech_probability >= SPEECH_STARTS else 0
            if self._voiced < SHORTEST_SPEECH:
                return None
            self._length = len(self._before)
            return Piece(np.concatenate(self._before), first=True, final=False)
        self._unsent.append(frame)
        self._length += 1
        self._silent = 0 if speech_probability >= SPEECH_GOES_ON else self._silent + 1
        if self._silent >= self._end_frames or self._length * FRAME_S >= LONGEST_UTTERANCE_S:
            return self.cut()
        return self._piece(final=False) if len(self._unsent) == PIECE_FRAMES else None

    def cut(self) -> Piece | None:
        """End the utterance now, if there is one, and forget what came before."""
        piece = self._piece(final=True) if self.in_utterance else None
        self._before.clear()
        self._voiced = self._silent = self._length = 0
        return piece

    def _piece(self, final: bool) -> Piece:
        frames, self._unsent = self._unsent, []
        return Piece(np.concatenate([np.zeros(0, np.float32), *frames]), False, final)
