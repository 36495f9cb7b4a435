"""Who has the floor: the patient or the robot."""

from collections import deque

from robot_qa.audio import Sound, from_pcm
from robot_qa.audio.cards import Capture, Card
from robot_qa.audio.listening import Listener
from robot_qa.audio.unanswered import Unanswered
from robot_qa.bus.messages import Button, Fault, Message, Play, Presence, Say, Spoken, Utterance
from robot_qa.config import Config
from robot_qa.knowledge import Part

POLITE_S = 4.0  # A reply waits this long for talk to end. In a busy lobby it never does.
STALE_S = 8.0  # A reply that has waited longer than this would reach the next patient.
INTERRUPTING_FRAMES = 4  # of speech
UNDECIDED_S = 3.0  # With no word on an interruption by then, the robot goes on.
LONGEST_HOLD_S = 15.0
MOST_STOPS = 2  # for one reply; then it is probably the robot's own echo that stops it
NO_REPLY = "A question got no reply. Run `robot-qa doctor`."


class TurnTaking:
    def __init__(self, card: Card, config: Config) -> None:
        self._card, self._listener, self._unanswered = card, Listener(config), Unanswered()
        self._out_of_service = Part(config.fixed_phrases()["out_of_service"])
        self._waiting: list[Play] = []
        self._taken: deque[tuple[int, int, str, int]] = deque(maxlen=64)
        self._latest: Play | None = None
        self._delay_s, self._finishing, self._stops = 0.0, False, 0
        self._held_for = self._left_after = 0  # turns
        self._present, self._dropped = True, False
        self._held_at = self._talked_at = 0.0

    def take(self, message: Message | None, now: float) -> list[Utterance]:
        match message:
            case Play():
                self._waiting.append(message)
            case Say(final=True):
                self._unanswered.answered(message.turn)
                if message.turn == self._held_for and not message.parts:  # a cough, or babble
                    self._card.playback.resume()
            case Button(pressed=pressed):
                was, self._listener.endpointer.held_open = self._pressed, pressed
                if was and not pressed:
                    return self.end_utterance(now)
                if pressed and not was and not self._instructing:
                    self._silence()
            case Presence(present=False) if self._present:
                self._left_after = self._listener.turn
                if not self._instructing:
                    self._silence()
        if isinstance(message, Presence):
            self._present = message.present
        return []

    def step(self, capture: Capture, now: float) -> list[Message]:
        """Take the microphone's next samples, and return what to publish."""
        messages: list[Message] = [*self._kept(self._listener.hear(*capture, now), now)]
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
            messages.append(Spoken(turn=self._latest.turn, delay_s=round(self._delay_s, 3)))
            self._finishing = False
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
            if now - self._held_at > LONGEST_HOLD_S:
                self._silence()
            elif now - self._talked_at > UNDECIDED_S:
                playback.resume()
        elif self._was_overtaken(latest):
            self._silence()
            self._stops += 1
        elif (
            listener.someone_near_talks
            and listener.turn > max(latest.turn, self._held_for)
            and listener.endpointer.voiced_frames >= INTERRUPTING_FRAMES
            and self._stops < MOST_STOPS
        ):
            playback.hold()
            self._held_for, self._held_at, self._stops = listener.turn, now, self._stops + 1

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
        if play.urgent:
            return False
        if play.turn <= self._left_after:
            return True
        return not self._continues(play) and (
            now - play.time > STALE_S
            or bool(self._latest and not self._latest.urgent and play.turn < self._latest.turn)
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
            self._stops *= bool(self._latest and self._latest.turn == play.turn)
            # Talk that was waited out must not stop the reply at once.
            self._held_for = self._listener.turn
        elif self._dropped:
            return []
        self._card.play(Sound(from_pcm(play.pcm), play.rate))
        self._latest, self._finishing, self._dropped = play, play.last, False
        self._taken.append(_identity(play))
        for_good = play.urgent or self._stops >= MOST_STOPS
        return self.end_utterance(now) if for_good and play.turn == self._listener.turn else []

    def _silence(self) -> None:
        self._card.playback.clear()
        self._finishing, self._dropped = False, True


def _identity(play: Play) -> tuple[int, int, str, int]:
    return play.turn, play.revision, play.reply, play.part
