"""A robot of stock parts: Silero, faster-whisper, MiniLM, and speech made on demand.

Run as `python -m benchmarks.stock_stack small|base`. It prints a line whenever it is listening.
"""

import io
import sys
from functools import partial

import numpy as np

from benchmarks import CONFIG
from benchmarks.peers import embed
from benchmarks.recognition import stock_recognizer
from robot_qa.audio import NOTHING, Samples, Sound
from robot_qa.audio.cards import SoundCard
from robot_qa.audio.voice import FRAME, FRAME_S, SPEECH_STARTS, VoiceDetector
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.shipped import SAMPLE_HOSPITAL
from robot_qa.speak.system_voice import SystemVoice
from robot_qa.speak.worker import finished, open_voice
from robot_qa.text.spoken_form import spoken_form

SILENCE_S = {"small": 0.7, "base": 0.5}
PLAYED_S = 0.5  # Only the reply's start is timed.


def next_question(card: SoundCard, detector: VoiceDetector, silence_s: float) -> Samples:
    samples, at, last_speech = NOTHING, 0, None
    while last_speech is None or (at - last_speech) / FRAME * FRAME_S < silence_s:
        samples = np.concatenate([samples, card.read().heard])
        while at + FRAME <= len(samples):
            at += FRAME
            if detector.probability(samples[at - FRAME : at]) >= SPEECH_STARTS:
                last_speech = at
    return samples


def main(size: str) -> None:
    driver, sys.stdout = sys.stdout, io.StringIO()  # pyttsx3 prints too.
    transcribe = stock_recognizer(size)
    voice = open_voice(CONFIG) if size == "small" else SystemVoice("", 1)
    entries = load_knowledge([SAMPLE_HOSPITAL]).entries
    vectors = embed([entry.question + entry.answer for entry in entries])
    voice.render(spoken_form("1"))
    card = SoundCard(CONFIG.audio)
    listen = partial(next_question, card, VoiceDetector(), SILENCE_S[size])
    while True:
        card.read()
        print("listening", file=driver, flush=True)
        best = (vectors @ embed([transcribe(listen())])[0]).argmax()
        samples, rate = finished(voice.render(spoken_form(entries[best].answer)))
        card.play(Sound(samples[: int(PLAYED_S * rate)], rate))
        while card.playback.busy:
            card.read()
        for _ in range(25):  # It has no echo canceller.
            card.read()


if __name__ == "__main__":
    main(sys.argv[1])
