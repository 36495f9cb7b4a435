"""Whether what was heard was said to the robot."""

from rapidfuzz import fuzz

from robot_qa.bus.messages import EARLY_PRESS_S, LONGEST_PRESS_S, Button, Presence, Transcript
from robot_qa.config import ListenSettings
from robot_qa.text.normalize import matching_form
from robot_qa.text.syllables import sounds

AWAKE_S = 30.0  # after the wake phrase or the last reply, which includes the time to speak it
WAKE_LIKENESS, ECHO_LIKENESS = 75, 70  # per cent of syllables
BEFORE_WAKE = 3  # syllables, such as 喂 or 你好


class Attention:
    def __init__(self, settings: ListenSettings) -> None:
        self._open = settings.mode == "open"
        self._wake = sounds(settings.wake_phrase)
        self._pressed = False
        self._present: bool | None = None
        self._pressed_at = self._released_at = self._awake_until = float("-inf")

    def take(self, message: Button | Presence) -> bool:
        """True if the patient has just left."""
        if isinstance(message, Button):
            lost_release = message.time - self._pressed_at > LONGEST_PRESS_S
            if message.pressed and (lost_release or not self._pressed):
                self._pressed_at, self._released_at = message.time, message.time + LONGEST_PRESS_S
            elif self._pressed and not message.pressed:
                self._released_at = min(message.time, self._released_at)
            self._pressed = message.pressed
            return False
        left, self._present = self._present is not False and not message.present, message.present
        if left:
            self._awake_until = float("-inf")
        return left

    def question(self, transcript: Transcript) -> tuple[str, bool]:
        """The text without its wake phrase, and whether it was said to the robot."""
        began = transcript.turn / 1000
        text, woken = self._after_wake_phrase(transcript.text)
        if woken or self._pressed_at - EARLY_PRESS_S <= began <= self._released_at:
            return text, True
        invited = self._open or bool(self._present) or began < self._awake_until
        return text, invited and not transcript.distant

    def replied(self, now: float) -> None:
        if self._wake:
            self._awake_until = now + AWAKE_S

    def _after_wake_phrase(self, text: str) -> tuple[str, bool]:
        if not self._wake:
            return text, False
        form, size = matching_form(text), len(self._wake)
        heard = sounds(form)
        likeness = [fuzz.ratio(self._wake, heard[at : at + size]) for at in range(BEFORE_WAKE + 1)]
        if max(likeness) < WAKE_LIKENESS:
            return text, False
        return form[likeness.index(max(likeness)) + size :], True


def is_echo(heard: str, spoken: str) -> bool:
    """What the echo canceller let through sounds like a stretch of what the robot was saying."""
    echo, own = sounds(heard), sounds(spoken)
    return len(echo) <= len(own) + 2 and fuzz.partial_ratio(echo, own) >= ECHO_LIKENESS
