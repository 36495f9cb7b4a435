"""Recognition in real time: a transcript at each pause, and work ahead while the patient speaks."""

from collections import deque
from collections.abc import Callable, Sequence

from robot_qa.audio import RATE, from_pcm
from robot_qa.bus.messages import Transcript, Utterance
from robot_qa.memory import give_back
from robot_qa.recognize import Recognizer

LONGEST = 40 * RATE  # samples; the audio service sends nothing as long


class LiveRecognizer:
    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._turn = self._fed = 0
        self._speaking = False
        self._finished: deque[Transcript] = deque(maxlen=16)

    def take(self, pieces: Sequence[Utterance]) -> list[Transcript]:
        """All that have arrived. A pause that the patient has gone on from gets no transcript."""
        transcripts = (self._take(piece, piece is pieces[-1]) for piece in pieces)
        return [each for each in transcripts if each]

    def work_ahead(self, interrupted: Callable[[], bool]) -> None:
        if self._speaking:
            self._recognizer.engine.work_ahead(interrupted)

    def _take(self, piece: Utterance, newest: bool) -> Transcript | None:
        if known := next((each for each in self._finished if each.turn == piece.turn), None):
            return known if piece.state == "end" else None
        if piece.offset + len(piece.pcm) // 2 > LONGEST:
            return None
        if piece.offset == 0:
            self._recognizer.engine.reset()
            self._turn, self._fed = piece.turn, 0
        if (piece.turn, piece.offset) != (self._turn, self._fed):
            return None  # A piece was lost. The whole utterance will be sent again.
        samples = from_pcm(piece.pcm)
        self._recognizer.engine.feed(samples)
        self._fed += len(samples)
        final = piece.state == "end"
        # Distant talk gets no ordinary reply, so nobody is waiting for its words.
        self._speaking = piece.state == "speech" and not piece.distant
        if not final and (piece.state == "speech" or piece.distant or not newest):
            return None
        transcript = Transcript(
            turn=piece.turn,
            text=self._recognizer.finish() if final else self._recognizer.text(),
            final=final,
            confidence=self._recognizer.engine.confidence,
            revision=piece.revision,
            ended=piece.ended,
            distant=piece.distant,
            overlap=piece.overlap,
        )
        if final:
            self._finished.append(transcript)
            give_back()
        return transcript
