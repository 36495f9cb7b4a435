"""Speaks phrasings with Kokoro and writes down what the shipped recogniser hears.

The corpus is spoken in random blends of voices, and test hospitals in the eight unblended Mandarin
voices, so no test voice is a training voice. Both resume where they stopped, and the sound is
kept, since speaking costs five times as much as hearing.
"""

import argparse
import hashlib
import json
import os
import random
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np

from export import WORK, read_lines
from export.corpus import read_concepts, read_utterances, unmarked
from export.mishearing import HEARD_CORPUS
from robot_qa.audio import Samples
from robot_qa.audio.files import read_speech, write_wav
from robot_qa.config import Config
from robot_qa.recognize import Recognizer
from robot_qa.speak.kokoro import Kokoro
from robot_qa.speech_models import model_folder
from robot_qa.text.spoken_form import spoken_form


def read_voices(folder: Path, pattern: str = "z*") -> dict[str, np.ndarray]:
    files = sorted(folder.glob(f"{pattern}.bin"))
    return {file.stem: np.fromfile(file, np.float32).reshape(-1, 256) for file in files}


@cache
def _kokoro() -> Kokoro:
    return Kokoro(model_folder("kokoro", Config().models), np.zeros(0), 1, threads=1)


@cache
def _recognizer() -> Recognizer:
    return Recognizer(Config(), threads=1)


def speak(text: str, voice: np.ndarray, speed: float) -> Samples:
    name = hashlib.sha256(f"{text}{speed}".encode() + voice.tobytes()).hexdigest()[:24]
    file = WORK / "speech" / f"{name}.wav"
    if not file.exists():
        kokoro = _kokoro()
        kokoro.voice, kokoro.speed = voice, speed
        file.parent.mkdir(parents=True, exist_ok=True)
        write_wav(file.with_suffix(".part"), kokoro.render(spoken_form(text) + "。"))
        file.with_suffix(".part").replace(file)
    return np.pad(read_speech(file), 4000)


def hear(clip: Samples) -> str:
    return _recognizer().transcribe(clip)


def in_a_blend(voices: Path, text: str) -> Samples:
    chance = random.Random(text)
    first, second = chance.sample(list(read_voices(voices).values()), 2)
    foreign = chance.choice(list(read_voices(voices, "[!z]*").values()))
    share, accent = chance.uniform(0.35, 0.65), chance.uniform(0, 0.2)
    voice = (share * first + (1 - share) * second) * (1 - accent) + accent * foreign
    return speak(text, voice, chance.uniform(1, 1.25))


def in_a_test_voice(voices: Path, text: str) -> tuple[str, Samples]:
    speaker, voice = random.Random(text).choice(list(read_voices(voices).items()))
    return speaker, speak(text, voice, 1)


def _hear_in_a_blend(voices: Path, line: dict[str, Any]) -> dict[str, Any]:
    return line | {"heard": hear(in_a_blend(voices, line["text"]))}


def _hear_in_a_test_voice(voices: Path, line: dict[str, Any]) -> dict[str, Any]:
    speaker, clip = in_a_test_voice(voices, line["text"])
    return line | {"speaker": speaker, "heard": hear(clip)}


def fresh_phrasings(done: set[str]) -> list[str]:
    texts = {unmarked(text) for each in read_concepts() for text in each.spoken}
    texts |= {unmarked(text) for each in read_utterances() for text in each.spoken}
    fresh = (text for text in texts - done if 6 <= len(text) <= 20)
    return sorted(fresh, key=lambda text: hashlib.sha256(text.encode()).digest())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=Path, required=True, help="Kokoro's voice tables")
    parser.add_argument("--questions", type=Path, help="a test hospital's questions.jsonl")
    parser.add_argument("--talks", type=Path, help="a test hospital's dialogs.jsonl")
    parser.add_argument("--output", type=Path, default=HEARD_CORPUS)
    parser.add_argument("--count", type=int, default=2000, help="corpus phrasings in all")
    parser.add_argument("--emergencies-only", action="store_true")
    options = parser.parse_args()
    options.output.touch()
    done = {line["text"] for line in read_lines(options.output)}
    if options.questions:
        listen, questions = _hear_in_a_test_voice, read_lines(options.questions)
        lines = [line for line in questions if line["kind"] == "emergency"]
        if not options.emergencies_only:
            lines += [line for line in questions if line["kind"] == "paraphrase"][::2]
        lines = [line for line in lines if line["text"] not in done]
    elif options.talks:
        listen = _hear_in_a_test_voice
        texts = (turn["text"] for talk in read_lines(options.talks) for turn in talk["turns"])
        lines = [{"text": text} for text in dict.fromkeys(texts) if text not in done]
    else:
        listen = _hear_in_a_blend
        chosen = fresh_phrasings(done)[: max(options.count - len(done), 0)]
        lines = [{"text": text} for text in chosen]
    with (
        Pool(len(os.sched_getaffinity(0))) as pool,
        options.output.open("a", encoding="utf-8") as output,
    ):
        for line in pool.imap(partial(listen, options.voices), lines):
            print(json.dumps(line, ensure_ascii=False), file=output, flush=True)


if __name__ == "__main__":
    main()
