"""A conversation in real time: patients leave, questions expire, and emergencies raise alerts."""

from robot_qa import limits
from robot_qa.bus.messages import Alert, Message, Response, Say, Transcript
from robot_qa.dialog.conversation import Conversation

EXPIRED_S = 15.0  # since the question ended; whoever asked it has gone
FORGOTTEN_S = 40.0  # since the last turn, which includes the time to speak its reply


class LiveConversation:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        _ = conversation.emergency_room  # found now, which also warms the models
        self._last_turn_at = 0.0

    def respond(self, transcript: Transcript, now: float) -> list[Message]:
        if now - self._last_turn_at > FORGOTTEN_S:
            self._conversation.forget()
        reply = self._conversation.respond(transcript.text[-limits.TEXT_CHARACTERS :])
        if reply.act != "ignore":
            self._last_turn_at = now
        if not reply.danger and now - transcript.ended > EXPIRED_S:
            self._conversation.forget()
            return []
        turn = transcript.turn
        messages: list[Message] = [
            kind(
                turn=turn,
                act=reply.act,
                entry=reply.entry,
                choices=reply.choices,
                parts=reply.parts,
            )
            for kind in (Say, Response)
        ]
        return messages + ([Alert(turn=turn, kind=reply.danger)] if reply.danger else [])
