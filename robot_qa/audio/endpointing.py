"""Cuts the microphone's stream into utterances, and marks each pause in them."""

from collections import deque
from typing import Literal, NamedTuple

import numpy as np

from robot_qa.audio import NOTHING, Samples
from robot_qa.audio.voice import (
    FRAME,
    FRAME_S,
    MARGIN,
    SHORTEST_SPEECH,
    SPEECH_GOES_ON,
    SPEECH_STARTS,
    level_db,
)

LONGEST_UTTERANCE_S = 29.0  # Endless talk goes on as the next utterance.
PIECE_FRAMES, PAUSE_FRAMES = 4, 3
KEPT_AFTER_SPEECH = 8  # frames; with the margin, what is left of a long pause
BACKGROUND_FRAMES, BACKGROUND_RANK = 250, 0.15
ABOVE_BACKGROUND_DB, BELOW_TALKER_DB = 5, 30
DROWNED_DB = 15  # A patient peaks over 20 dB above the background, and babble about 10.
ECHO_BELOW_TALKER_DB = 14  # What the canceller leaves of the robot's voice is at least this faint.
NEARER_TALKER_DB, SETTLED_FRAMES = 18, 30
SILENT_DB = -120.0
State = Literal["speech", "pause", "end"]


class Piece(NamedTuple):
    samples: Samples
    offset: int
    """Samples of the utterance that came before."""
    state: State
    revision: int
    """How often the talker has gone on after a pause."""
    level_db: float
    """Of the loudest speech so far."""
    silence_s: float
    drowned: bool
    """It hardly stands out from the sound before it."""


class Endpointer:
    def __init__(self, end_silence_s: float) -> None:
        self._end_frames = round(end_silence_s / FRAME_S)
        self._levels = deque([SILENT_DB] * SETTLED_FRAMES, BACKGROUND_FRAMES)
        self._before: deque[Samples] = deque(maxlen=MARGIN // FRAME + SHORTEST_SPEECH)
        self._unsent: list[Samples] = []
        self._run = self._silent = self._length = self._sent = 0
        self._paused = False
        self.revision = self.voiced_frames = 0
        self.level_db = self._background_before = SILENT_DB
        self.held_open = False
        """While the talk button is down, no silence ends the utterance."""

    @property
    def in_utterance(self) -> bool:
        return self._length > 0

    @property
    def drowned(self) -> bool:
        return self.level_db < self._background_before + DROWNED_DB

    @property
    def silence_s(self) -> float:
        return self._silent * FRAME_S

    def push(self, frame: Samples, probability: float, over_robot: bool = False) -> list[Piece]:
        """Take the next frame, and the chance that it is speech."""
        level = float(level_db(frame))
        self._levels.append(level)
        voiced = self._is_voiced(level, probability, over_robot)
        pieces = []
        # Someone has come up to the robot, and their question is no part of the distant talk.
        nearer = self.voiced_frames > SETTLED_FRAMES and level > self.level_db + NEARER_TALKER_DB
        if self.in_utterance and voiced and nearer:
            pieces, self._run = self.cut(), SHORTEST_SPEECH
        self._run = self._run + 1 if voiced else 0
        if not self.in_utterance:
            self._before.append(frame)
            if self._run < SHORTEST_SPEECH:
                return pieces
            self.revision, self.voiced_frames, self.level_db = 0, self._run, level
            self._silent = self._sent = 0
            self._background_before = self._background()
            self._length = len(self._before)
            self._take_up()
            return [*pieces, self._piece("speech")]
        self._length += 1
        pieces = self._go_on(frame, voiced, level, over_robot)
        over = self._silent >= self._end_frames and not self.held_open
        if over or self._length * FRAME_S >= LONGEST_UTTERANCE_S:
            pieces += self.cut()
        return pieces

    def cut(self) -> list[Piece]:
        """End the utterance now, if there is one."""
        if not self.in_utterance:
            return []
        if self._paused:
            self._unsent.clear()
        self._length = 0
        return [self._piece("end")]

    def _go_on(self, frame: Samples, voiced: bool, level: float, over_robot: bool) -> list[Piece]:
        self._silent += 1
        early = not self._paused or self._silent <= KEPT_AFTER_SPEECH
        (self._unsent if early else self._before).append(frame)
        # What is left of the robot's echo comes in short bursts.
        needed = 1 if not self._paused else SHORTEST_SPEECH if over_robot else 2
        if self._run >= needed:
            if self._paused:
                self.revision += 1
                self._take_up()
            self._silent, self.voiced_frames = 0, self.voiced_frames + needed
            self.level_db = max(self.level_db, level)
        if self._silent == PAUSE_FRAMES:
            self._paused = True
            return [self._piece("pause")]
        enough = not self._paused and len(self._unsent) >= PIECE_FRAMES
        return [self._piece("speech")] if enough else []

    def _take_up(self) -> None:
        self._unsent += self._before
        self._before.clear()
        self._paused = False

    def _is_voiced(self, level: float, probability: float, over_robot: bool) -> bool:
        """Silero says what is speech. Only its level says whose, and shows a pause at once."""
        if probability < (SPEECH_GOES_ON if self.in_utterance else SPEECH_STARTS):
            return False
        talker = self.level_db if self.in_utterance else SILENT_DB
        below_db = ECHO_BELOW_TALKER_DB if over_robot and self._paused else BELOW_TALKER_DB
        return level > max(self._background() + ABOVE_BACKGROUND_DB, talker - below_db)

    def is_idle_through(self, frame: Samples) -> bool:
        """The frame is too faint to begin an utterance, whatever it holds."""
        faint = float(level_db(frame)) <= self._background() + ABOVE_BACKGROUND_DB
        return faint and not self.in_utterance

    def _background(self) -> float:
        return sorted(self._levels)[int(len(self._levels) * BACKGROUND_RANK)]

    def _piece(self, state: State) -> Piece:
        samples, self._unsent = np.concatenate([NOTHING, *self._unsent]), []
        offset, self._sent = self._sent, self._sent + len(samples)
        return Piece(
            samples, offset, state, self.revision, self.level_db, self.silence_s, self.drowned
        )
