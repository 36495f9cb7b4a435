"""Keeps each utterance until it is answered, so that no restart loses a cry for help."""

from msgspec.structs import replace

from robot_qa.bus.messages import Utterance

AGAIN_S, GIVE_UP_S = 2.0, 60.0
OVERDUE_S = 12.0
MOST = 8  # utterances


class Unanswered:
    def __init__(self) -> None:
        self._pcm = b""
        self._kept: dict[int, tuple[Utterance, float]] = {}
        self._reported = 0

    def note(self, piece: Utterance, now: float) -> None:
        self._pcm = self._pcm + piece.pcm if piece.offset else piece.pcm
        if piece.state == "end":
            self._kept[piece.turn] = replace(piece, pcm=self._pcm, offset=0), now
            self._kept, self._pcm = dict(list(self._kept.items())[-MOST:]), b""

    def decided(self, turn: int) -> None:
        """Only its speech is awaited now, which the speak service has its own patience for."""
        self._reported = max(self._reported, turn)

    def answered(self, turn: int) -> None:
        self._kept.pop(turn, None)

    def due(self, now: float) -> list[Utterance]:
        """Those to send again, whole."""
        due = [whole for whole, sent in self._kept.values() if now - sent >= AGAIN_S]
        for whole in due:
            self._kept[whole.turn] = whole, now
            if now - whole.ended > GIVE_UP_S:
                del self._kept[whole.turn]
        return due

    def left_waiting(self, now: float) -> bool:
        """True once for each patient who has waited too long."""
        for turn, (whole, _) in self._kept.items():
            addressed = not whole.distant and whole.overlap == "none"
            if addressed and turn > self._reported and now - whole.ended > OVERDUE_S:
                self._reported = max(self._kept)
                return True
        return False
