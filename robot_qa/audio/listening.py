"""From the microphone's samples to the patient's utterances, without the robot's own voice."""

from collections import deque

import numpy as np
from pywebrtc_audio import AudioProcessor

from robot_qa.audio import NOTHING, RATE, Samples, to_pcm
from robot_qa.audio.endpointing import Endpointer, Piece
from robot_qa.audio.voice import FRAME, VoiceDetector
from robot_qa.bus.messages import Overlap, Utterance
from robot_qa.config import Config

ECHO_FRAME = RATE // 100  # samples; the canceller pads any other length with zeros
WARM_UP_FRAMES = 5  # The detector remembers, so it hears what led up to a sound.
DISTANT_S = 5.0
ECHO_S = 0.4  # The robot's voice lingers this long in the sound buffers and the room.


class Listener:
    def __init__(self, config: Config) -> None:
        self.endpointer = Endpointer(config.audio.end_silence_s)
        self.turn = 0
        """Of the latest utterance."""
        self._near_dbfs = config.listen.near_dbfs
        self._canceller = AudioProcessor(sample_rate=RATE, echo_cancellation=True)
        self._detector = VoiceDetector()
        self._undetected: deque[Samples] = deque(maxlen=WARM_UP_FRAMES)
        self._heard = self._played = self._clean = NOTHING
        self._echo_until, self._over_robot = 0.0, False

    @property
    def someone_near_talks(self) -> bool:
        endpointer = self.endpointer
        near = endpointer.level_db >= self._near_dbfs and not endpointer.drowned
        return endpointer.in_utterance and near

    def hear(self, heard: Samples, played: Samples, now: float) -> list[Utterance]:
        """`played` is what went to the loudspeaker meanwhile."""
        if played.any():
            self._echo_until = now + ECHO_S
        echoing, utterances = now < self._echo_until, []
        self._clean = np.concatenate([self._clean, self._cancel_echo(heard, played)])
        while len(self._clean) >= FRAME:
            frame, self._clean = self._clean[:FRAME], self._clean[FRAME:]
            for piece in self.endpointer.push(frame, self._speech_chance(frame), echoing):
                if piece.offset == 0:
                    self.turn, self._over_robot = max(round(now * 1000), self.turn + 1), echoing
                utterances.append(self._utterance(piece, now))
            if self._is_long_distant_talk(now):
                utterances += self.end_utterance(now)
        return utterances

    def end_utterance(self, now: float) -> list[Utterance]:
        """What has been said so far is still recognised: it may be a cry for help."""
        return [self._utterance(piece, now) for piece in self.endpointer.cut()]

    def _speech_chance(self, frame: Samples) -> float:
        """Detection is most of what listening costs, so it sleeps while nothing stands out."""
        self._undetected.append(frame)
        if self.endpointer.is_idle_through(frame):
            return 0
        chances = [self._detector.probability(each) for each in self._undetected]
        self._undetected.clear()
        return chances[-1]

    def _is_long_distant_talk(self, now: float) -> bool:
        """It is recognised only when it ends, and it may hold a cry."""
        if not self.endpointer.in_utterance or self.someone_near_talks:
            return False
        return now - self.turn / 1000 > DISTANT_S * (1 if self.endpointer.silence_s > 0.1 else 2)

    def _cancel_echo(self, heard: Samples, played: Samples) -> Samples:
        heard, played = np.concatenate([self._heard, heard]), np.concatenate([self._played, played])
        whole = len(heard) // ECHO_FRAME * ECHO_FRAME
        self._heard, self._played = heard[whole:], played[whole:]
        return self._canceller.process(heard[:whole], played[:whole]) if whole else NOTHING

    def _utterance(self, piece: Piece, now: float) -> Utterance:
        ended = now - piece.silence_s
        overlap: Overlap = "all" if ended <= self._echo_until else "start"
        return Utterance(
            turn=self.turn,
            pcm=to_pcm(piece.samples),
            offset=piece.offset,
            state=piece.state,
            revision=piece.revision,
            ended=now if self.endpointer.held_open else ended,
            distant=piece.level_db < self._near_dbfs or piece.drowned,
            overlap=overlap if self._over_robot else "none",
        )
