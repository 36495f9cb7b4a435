"""Who has the floor: the patient or the robot."""

import numpy as np

from robot_qa.audio import Samples, Sound, from_pcm, to_pcm
from robot_qa.audio.cards import NOTHING, Card
from robot_qa.audio.endpointing import Endpointer, Piece
from robot_qa.audio.voice import FRAME, VoiceDetector
from robot_qa.bus.messages import Message, Play, Spoken, Utterance

ECHO_S = 0.4  # The robot's voice lingers this long in the sound buffers and the room.
POLITE_S = 4.0  # A reply waits this long for talk to end. In a busy lobby it never does.
STALE_S = 8.0  # A reply that has waited longer than this would reach the next patient.


class TurnTaking:
    """The robot does not listen while it speaks, so it never answers its own voice."""

    def __init__(self, card: Card, end_silence_s: float) -> None:
        self._card = card
        self._detector, self._endpointer = VoiceDetector(), Endpointer(end_silence_s)
        self._unframed = NOTHING
        self._heard_turn = 0
        self._waiting: list[Play] = []
        self._latest: Play | None = None
        self._finishing: list[int] = []
        self._deaf_until = 0.0

    def offer(self, play: Play) -> None:
        self._waiting.append(play)

    def step(self, samples: Samples, now: float) -> list[Message]:
        """Take the microphone's next samples, and return what to publish."""
        messages: list[Message] = []
        pressing = any(play.urgent or now - play.time > POLITE_S for play in self._waiting)
        if pressing or not self._endpointer.in_utterance:
            waiting, self._waiting = self._waiting, []
            for play in waiting:
                if self._start(play, now):
                    messages += self.end_utterance(now)
        if self._card.playing:
            self._deaf_until = now + ECHO_S
        if now < self._deaf_until:
            return messages
        messages += [Spoken(turn=turn) for turn in self._finishing]
        self._finishing.clear()
        samples = np.concatenate([self._unframed, samples])
        whole = len(samples) // FRAME * FRAME
        self._unframed = samples[whole:]
        for frame in samples[:whole].reshape(-1, FRAME):
            piece = self._endpointer.push(frame, self._detector.probability(frame))
            messages += self._utterance(piece, now)
        return messages

    def end_utterance(self, now: float) -> list[Utterance]:
        """What has been said so far is still recognised: it may be a cry for help."""
        return self._utterance(self._endpointer.cut(), now)

    def _start(self, play: Play, now: float) -> bool:
        latest = self._latest
        if not play.urgent and now - play.time > STALE_S:
            return False
        if latest and play.turn != latest.turn:
            instructing = latest.urgent and self._card.playing
            if instructing or (play.turn < latest.turn and not play.urgent):
                return False
            self._card.silence()
            self._finishing.clear()
        self._card.play(Sound(from_pcm(play.pcm), play.rate))
        self._detector.reset()
        self._latest, self._deaf_until = play, now + ECHO_S
        if play.last:
            self._finishing.append(play.turn)
        return True

    def _utterance(self, piece: Piece | None, now: float) -> list[Utterance]:
        if piece is None:
            return []
        if piece.first:
            self._heard_turn = max(round(now * 1000), self._heard_turn + 1)
        return [Utterance(turn=self._heard_turn, pcm=to_pcm(piece.samples), final=piece.final)]
