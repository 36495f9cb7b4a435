"""Louder or slower speech for one patient, made from the rendered sound without any wait."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from robot_qa.audio import Samples, Sound

MOST_STEPS = 2
GAIN_A_STEP, STRETCH_A_STEP = 1.8, 1.2
HOP_S, SEARCH_S = 0.015, 0.007  # The search spans the longest period of a voice.


class Manner(Struct, frozen=True):
    louder: Annotated[int, Meta(ge=-MOST_STEPS, le=MOST_STEPS)] = 0
    slower: Annotated[int, Meta(ge=0, le=MOST_STEPS)] = 0

    @property
    def stretch(self) -> float:
        return STRETCH_A_STEP**self.slower

    def asked(self, wish: str) -> "Manner":
        louder = self.louder + (wish == "louder") - (wish == "quieter")
        slower = self.slower + (wish == "slower")
        return Manner(max(min(louder, MOST_STEPS), -MOST_STEPS), min(slower, MOST_STEPS))

    def applied(self, sound: Sound, volume: float) -> Sound:
        samples = stretched(sound, self.stretch) if self.slower else sound.samples
        samples = samples * (volume * GAIN_A_STEP**self.louder)
        # Rendered speech already peaks near full scale, so its peaks are rounded off.
        return Sound(np.tanh(samples) if self.louder > 0 else samples, sound.rate)


def stretched(sound: Sound, factor: float) -> Samples:
    """Longer at the same pitch, which Mandarin's tones need: overlap-add of similar waveforms.

    The libraries that do this have no wheels for Arm.
    """
    hop, search = int(HOP_S * sound.rate), int(SEARCH_S * sound.rate)
    source = np.pad(sound.samples, (search + hop, search + 4 * hop))
    count = int(len(sound.samples) * factor / hop) + 2
    window, result = np.hanning(2 * hop + 1)[:-1], np.zeros((count + 1) * hop, np.float32)
    natural = search
    for step in range(count):
        earliest = int(step * hop / factor)
        nearby = source[earliest : earliest + 2 * search + hop]
        at = earliest + int(np.correlate(nearby, source[natural : natural + hop]).argmax())
        result[step * hop : (step + 2) * hop] += source[at : at + 2 * hop] * window
        natural = at + hop
    return result[hop:]
