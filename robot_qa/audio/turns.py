"""Who has the floor: the patient or the robot."""

from collections import deque

from robot_qa.audio import Sound, from_pcm
from robot_qa.audio.cards import Capture, Card
from robot_qa.audio.listening import Listener
from robot_qa.audio.unanswered import Unanswered
from robot_qa.bus.messages import (
    EARLY_PRESS_S,
    LONGEST_PRESS_S,
    Button,
    Fault,
    Message,
    Play,
    Presence,
    Say,
    Spoken,
    Utterance,
)
from robot_qa.config import Config
from robot_qa.knowledge import Part

POLITE_S = 4.0  # A reply waits this long for talk to end. In a busy lobby it never does.
STALE_S = 8.0  # A reply that has waited longer than this would reach the next patient.
INTERRUPTING_FRAMES = 4  # of speech
UNDECIDED_S = 3.0  # With no word on an interruption by then, the robot goes on.
LONGEST_HOLD_S = 10.0
MOST_STOPS = 2  # in one turn; then it is probably the robot's own echo that stops it
IDLE_AFTER_S = 10.0  # since anyone began to speak
NO_REPLY = "A question got no reply. Run `robot-qa doctor`."


class TurnTaking:
    def __init__(self, card: Card, config: Config) -> None:
        self._card, self._listener, self._unanswered = card, Listener(config), Unanswered()
        self._out_of_service = Part(config.fixed_phrases()["out_of_service"])
        self._waiting: list[Play] = []
        self._taken: deque[tuple[int, int, str, int]] = deque(maxlen=64)
        self._latest: Play | None = None
        self._delay_s, self._finishing = 0.0, False
        self._restarts = self._holds = 0
        self._held_for = self._left_after = 0  # turns
        self._present, self._dropped = True, False
        self._held_at = self._talked_at = self._pressed_at = 0.0

    def take(self, message: Message | None, now: float) -> list[Utterance]:
        match message:
            case Play():
                self._waiting.append(message)
                if message.wait_s is None:
                    self._unanswered.answered(message.turn)
            case Say(final=True):
                self._take_decision(message)
            case Button():
                return self._take_button(message.pressed, now)
            case Presence():
                if self._present and not message.present:
                    self._left_after = self._listener.turn
                    self._stop_talking()
                self._present = message.present
        return []

    def _take_decision(self, say: Say) -> None:
        self._unanswered.decided(say.turn)
        if not say.parts:
            self._unanswered.answered(say.turn)
        if say.turn == self._held_for and self._card.playback.held:
            if say.parts:
                self._silence()
            else:  # a cough, or babble
                self._card.playback.resume()

    def _take_button(self, pressed: bool, now: float) -> list[Utterance]:
        if pressed == self._pressed:
            return []
        bystanders = now - self._listener.turn / 1000 > EARLY_PRESS_S
        ended = self.end_utterance(now) if bystanders or not pressed else []
        self._listener.endpointer.held_open, self._pressed_at = pressed, now
        if pressed:
            self._stop_talking()
        return ended

    def step(self, capture: Capture, now: float) -> list[Message]:
        """Take the microphone's next samples, and return what to publish."""
        messages: list[Message] = [*self._kept(self._listener.hear(*capture, now), now)]
        if now - self._pressed_at > LONGEST_PRESS_S:
            messages += self._take_button(False, now)
        self._give_way(now)
        waiting, self._waiting = self._waiting, []
        for play in waiting:
            if self._is_stale(play, now):
                continue
            if self._must_wait(play, now):
                self._waiting.append(play)
            else:
                messages += self._start(play, now)
        if self._finishing and self._latest and not self._card.playback.busy:
            if not self._card.fault:
                messages.append(Spoken(turn=self._latest.turn, delay_s=round(self._delay_s, 3)))
            self._finishing = False
        talking = self._listener.endpointer.in_utterance or self._card.playback.busy
        self._card.idle = not talking and now - self._listener.turn / 1000 > IDLE_AFTER_S
        if self._unanswered.left_waiting(now):
            messages.append(Fault(service="audio", cause=NO_REPLY))
            messages.append(Say(turn=round(now * 1000), parts=(self._out_of_service,)))
        return messages + self._unanswered.due(now)

    def end_utterance(self, now: float) -> list[Utterance]:
        return self._kept(self._listener.end_utterance(now), now)

    def _kept(self, pieces: list[Utterance], now: float) -> list[Utterance]:
        for piece in pieces:
            self._unanswered.note(piece, now)
        return pieces

    @property
    def _pressed(self) -> bool:
        return self._listener.endpointer.held_open

    @property
    def _instructing(self) -> bool:
        return bool(self._latest and self._latest.urgent and self._card.playback.busy)

    def _give_way(self, now: float) -> None:
        """Stop for a patient who goes on or breaks in, and resume if nothing came of it."""
        listener, latest, playback = self._listener, self._latest, self._card.playback
        if listener.someone_near_talks:
            self._talked_at = now
        if not latest or latest.urgent or not playback.busy:
            return
        if playback.held:
            if now - self._held_at > LONGEST_HOLD_S or now - self._talked_at > UNDECIDED_S:
                playback.resume()
        elif self._was_overtaken(latest):
            self._silence()
            self._restarts += 1
        elif (
            listener.someone_near_talks
            and listener.turn > max(latest.turn, self._held_for)
            and listener.endpointer.voiced_frames >= INTERRUPTING_FRAMES
            and self._holds < MOST_STOPS
        ):
            playback.hold()
            self._held_for, self._held_at, self._holds = listener.turn, now, self._holds + 1

    def _was_overtaken(self, play: Play) -> bool:
        """It replies to the first part of a question that went on."""
        listener = self._listener
        same_turn = play.turn == listener.turn and play.wait_s is not None
        return same_turn and play.revision != listener.endpointer.revision

    def _is_stale(self, play: Play, now: float) -> bool:
        if _identity(play) in self._taken or self._was_overtaken(play):
            return True
        if play.wait_s is not None and play.turn != self._listener.turn:
            return True  # The final reply is on its way.
        latest = self._latest
        if play.urgent:
            # A second cry does not queue the instruction that is being given.
            if (
                latest
                and self._instructing
                and latest.reply == play.reply
                and latest.turn != play.turn
            ):
                self._taken.append(_identity(play))
            return _identity(play) in self._taken
        if latest and latest.turn == play.turn and self._restarts >= MOST_STOPS:
            return play.wait_s is not None  # A halting patient is heard out.
        if play.turn <= self._left_after:
            return True
        return not self._continues(play) and (
            now - play.time > STALE_S
            or bool(latest and not latest.urgent and play.turn < latest.turn)
        )

    def _must_wait(self, play: Play, now: float) -> bool:
        endpointer = self._listener.endpointer
        if self._continues(play):
            return False
        if self._instructing:
            return True
        if play.wait_s is not None and endpointer.in_utterance:
            return endpointer.silence_s < play.wait_s or (self._pressed and not play.urgent)
        talking = self._listener.someone_near_talks and now - play.time < POLITE_S
        return talking and not play.urgent

    def _continues(self, play: Play) -> bool:
        return self._latest is not None and _identity(play)[:3] == _identity(self._latest)[:3]

    def _start(self, play: Play, now: float) -> list[Utterance]:
        if not self._continues(play):
            self._silence()
            self._delay_s = now - play.ended if play.ended else 0
            if not self._latest or self._latest.turn != play.turn:
                self._restarts = self._holds = 0
            # Talk that was waited out must not stop the reply at once.
            self._held_for = self._listener.turn
        elif self._dropped:
            return []
        self._card.play(Sound(from_pcm(play.pcm), play.rate))
        self._latest, self._finishing, self._dropped = play, play.last, False
        self._taken.append(_identity(play))
        # The echo of an instruction must not become part of what someone else is saying.
        return self.end_utterance(now) if play.urgent and not play.part else []

    def _stop_talking(self) -> None:
        if not self._instructing:
            self._silence()

    def _silence(self) -> None:
        self._card.playback.clear()
        self._finishing, self._dropped = False, True


def _identity(play: Play) -> tuple[int, int, str, int]:
    return play.turn, play.revision, play.reply, play.part
