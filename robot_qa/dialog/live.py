"""A conversation in real time: patients pause and leave, and emergencies raise alerts."""

from collections import deque
from typing import NamedTuple

from msgspec.structs import replace

from robot_qa import limits
from robot_qa.alerts import new_alert
from robot_qa.bus.messages import Button, Drill, Message, Presence, Response, Say, Transcript
from robot_qa.config import Config
from robot_qa.dialog.attention import Attention, is_echo
from robot_qa.dialog.conversation import Conversation
from robot_qa.dialog.deciding import COURTESIES
from robot_qa.dialog.reply import Reply
from robot_qa.dialog.state import Memory
from robot_qa.knowledge import Part
from robot_qa.policy.learning import Learner

EXPIRED_S = 15.0  # since the question ended; whoever asked it has gone
ECHO_S = 40.0  # Nothing that the robot began to say before that can still be sounding.
CHARACTER_S = 0.25  # to speak one
LONGEST_TURN_S = 30.0
DRILL_S = 3.0
LASTING_DANGER_S = 2.5  # Someone who keeps shouting is not waited for.
COMPLETE, DOUBTFUL = 0.35, 0.03  # chances that the patient has finished
DOUBTFUL_WAIT_S, EMERGENCY_WAIT_S = 0.85, 0.6
SHORTEST_INTERRUPTION = 5  # characters, for one that the robot has no answer to
GARBLED = 0.25  # the recogniser's confidence
PLAIN_CRY = 0.85  # the chance of danger
SILENCE = Reply("ignore")


class Decision(NamedTuple):
    question: tuple[int, str, bool]
    reply: Reply
    memory: Memory


def early_wait_s(reply: Reply) -> float | None:
    """The silence that a reply needs before the turn is over; None if it needs all of it."""
    if reply.danger:  # The next words may be "that was last year", and this cannot be unsaid.
        return EMERGENCY_WAIT_S if reply.finished >= COMPLETE else DOUBTFUL_WAIT_S
    if reply.act == "ignore" or (reply.finished < DOUBTFUL and reply.act != "answer"):
        return None
    # A greeting is usually the way into a question.
    return 0 if reply.finished >= COMPLETE and reply.act != "greeting" else DOUBTFUL_WAIT_S


class LiveConversation:
    def __init__(
        self, conversation: Conversation, config: Config, learner: Learner | None = None
    ) -> None:
        self._config, self._attention, self._learner = config, Attention(config.listen), learner
        phrases = config.fixed_phrases()
        self._greeting = Reply("greeting", (Part(phrases["greeting"]),))
        self._ask_again = Reply("clarify", (Part(phrases["ask_again"]),))
        self._lately_said: deque[Say] = deque(maxlen=4)
        self._finished: deque[Say] = deque(maxlen=16)
        self._forget_at = self._left_at = self._drill_until = self._danger_since = 0.0
        self.switch_to(conversation)

    def switch_to(self, conversation: Conversation) -> None:
        """New knowledge starts a new talk, so that no withdrawn answer is repeated."""
        self._conversation = conversation
        self._decision: Decision | None = None

    def take(self, message: Message | None, now: float) -> list[Message]:
        if self._forget_at and now > self._forget_at + LONGEST_TURN_S:
            self._forget()  # The talk is over, though no next patient has come.
        match message:
            case Transcript():
                return self._respond(message, now)
            case Button() | Presence() if self._attention.take(message):
                self._left_at = now
                self._forget()
            case Say() if message.parts:
                self._lately_said.append(message)
            case Drill():
                self._drill_until = message.time + DRILL_S
        return []

    def _forget(self) -> None:
        self._conversation.forget()
        self._decision, self._forget_at = None, 0
        if self._learner:
            self._learner.end_talk()

    def _respond(self, transcript: Transcript, now: float) -> list[Message]:
        if said := next((each for each in self._finished if each.turn == transcript.turn), None):
            expired = not said.urgent and now - transcript.ended > EXPIRED_S
            return [replace(said, parts=()) if expired else said] if transcript.final else []
        if self._forget_at and transcript.turn / 1000 > self._forget_at:
            self._forget()
        _, reply, memory = self._decide(transcript, now)
        if not reply.danger and now - transcript.ended > EXPIRED_S:
            reply, memory = SILENCE, Memory()
        say = Say(
            turn=transcript.turn,
            parts=reply.parts,
            manner=reply.manner,
            urgent=bool(reply.danger),
            revision=transcript.revision,
            ended=transcript.ended,
        )
        lasting = reply.danger and now - self._danger_since > LASTING_DANGER_S
        if not transcript.final and not lasting:
            wait_s = early_wait_s(reply)
            return [] if wait_s is None else [replace(say, wait_s=wait_s)]
        if self._learner and reply.parts and memory is not self._conversation.memory:
            self._learner.note(memory.patients_act, memory.decision)
        # The last words of someone who has left may arrive after that news.
        has_left = transcript.turn / 1000 < self._left_at
        self._conversation.memory, self._decision = Memory() if has_left else memory, None
        self._finished.append(replace(say, final=True))
        return [self._finished[-1], *self._announce(transcript.turn, reply, now)]

    def _announce(self, turn: int, reply: Reply, now: float) -> list[Message]:
        if reply.parts:
            speaking_s = len(reply.text) * CHARACTER_S * reply.manner.stretch
            self._forget_at = (
                now + speaking_s / self._config.speak.speed + self._config.dialog.forget_s
            )
            self._attention.replied(now)
        response = Response(
            turn=turn,
            act=reply.act,
            entry=reply.entry,
            choices=reply.choices,
            parts=tuple(part.text for part in reply.parts),
            action=reply.action,
        )
        if not reply.danger:
            return [response]
        alert = new_alert(reply.danger, self._config.alert, drill=now < self._drill_until)
        return [replace(alert, turn=turn), response]

    def _decide(self, transcript: Transcript, now: float) -> Decision:
        """The reply, which the conversation does not remember until the turn is over."""
        transcript = replace(transcript, text=transcript.text[-limits.TEXT_CHARACTERS :])
        text, addressed = self._attention.question(transcript)
        earlier, question = self._decision, (transcript.turn, transcript.text, addressed)
        if earlier and earlier.question == question:
            return earlier
        conversation, before = self._conversation, self._conversation.memory
        # A cry can sound like a wake phrase, so safety reads the whole.
        reply = conversation.respond(transcript.text)
        if text != transcript.text and not reply.danger:
            conversation.memory = before
            reply = conversation.respond(text) if text else self._greeting
        after, conversation.memory = conversation.memory, before
        if transcript.confidence < GARBLED:
            # The recogniser makes thanks up out of babble, and now and then something like despair.
            if reply.act in COURTESIES:
                reply, after = SILENCE, before
            elif reply.danger and reply.alarm < PLAIN_CRY:
                reply, after = self._ask_again, before
        if not (addressed or reply.danger) or self._is_noise(transcript, reply, now):
            reply, after = SILENCE, before
        if not (earlier and earlier.reply.danger and earlier.question[0] == transcript.turn):
            self._danger_since = now
        self._decision = Decision(question, reply, after)
        return self._decision

    def _is_noise(self, transcript: Transcript, reply: Reply, now: float) -> bool:
        """Speech over the robot's own that is not worth cutting an answer short for."""
        vague = len(reply.heard) < SHORTEST_INTERRUPTION or reply.finished < COMPLETE
        if transcript.overlap != "none" and reply.act == "unknown" and vague:
            return True
        # A cry is doubted only against an instruction, when an alert is already out.
        own = (
            part.reading or part.text
            for say in self._lately_said
            if now - say.time < ECHO_S and (say.urgent or not reply.danger)
            for part in say.parts
        )
        return transcript.overlap == "all" and is_echo(transcript.text, "".join(own))
