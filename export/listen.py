"""Speaks phrasings with Kokoro and writes down what the shipped recogniser hears.

The corpus is spoken in random blends of voices, and test hospitals in the eight unblended Mandarin
voices, so no test voice is a training voice. Both resume where they stopped.
"""

import argparse
import json
import random
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np

from export import read_lines
from export.corpus import read_concepts, read_utterances, unmarked
from export.mishearing import HEARD_CORPUS
from robot_qa.audio import Samples
from robot_qa.audio.files import resampled
from robot_qa.config import Config
from robot_qa.recognize import Recognizer
from robot_qa.speak.kokoro import Kokoro
from robot_qa.speech_models import model_folder
from robot_qa.text.spoken_form import spoken_form


def read_voices(folder: Path, pattern: str = "z*") -> dict[str, np.ndarray]:
    files = sorted(folder.glob(f"{pattern}.bin"))
    return {file.stem: np.fromfile(file, np.float32).reshape(-1, 256) for file in files}


@cache
def _engines() -> tuple[Kokoro, Recognizer]:
    config = Config()
    return Kokoro(model_folder("kokoro", config.models), np.zeros(0), 1, 1), Recognizer(config, 1)


def speak_and_hear(text: str, voice: np.ndarray, speed: float) -> tuple[Samples, str]:
    kokoro, recognizer = _engines()
    kokoro.voice, kokoro.speed = voice, speed
    clip = np.pad(resampled(kokoro.render(spoken_form(text) + "。")), 4000)
    return clip, recognizer.transcribe(clip)


def _hear_in_a_blend(voices: Path, line: dict[str, Any]) -> dict[str, Any]:
    chance = random.Random(line["text"])
    first, second = chance.sample(list(read_voices(voices).values()), 2)
    foreign = chance.choice(list(read_voices(voices, "[!z]*").values()))
    share, accent = chance.uniform(0.35, 0.65), chance.uniform(0, 0.2)
    voice = (share * first + (1 - share) * second) * (1 - accent) + accent * foreign
    return line | {"heard": speak_and_hear(line["text"], voice, chance.uniform(1, 1.25))[1]}


def _hear_in_a_test_voice(voices: Path, line: dict[str, Any]) -> dict[str, Any]:
    speaker, voice = random.Random(line["text"]).choice(list(read_voices(voices).items()))
    return line | {"speaker": speaker, "heard": speak_and_hear(line["text"], voice, 1)[1]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=Path, required=True, help="Kokoro's voice tables")
    parser.add_argument("--questions", type=Path, help="a test hospital's questions.jsonl")
    parser.add_argument("--output", type=Path, default=HEARD_CORPUS)
    parser.add_argument("--count", type=int, default=2000, help="corpus phrasings in all")
    parser.add_argument("--emergencies-only", action="store_true")
    options = parser.parse_args()
    options.output.touch()
    done = {line["text"] for line in read_lines(options.output)}
    if options.questions:
        hear, questions = _hear_in_a_test_voice, read_lines(options.questions)
        lines = [line for line in questions if line["kind"] == "emergency"]
        if not options.emergencies_only:
            lines += [line for line in questions if line["kind"] == "paraphrase"][::2]
        lines = [line for line in lines if line["text"] not in done]
    else:
        hear = _hear_in_a_blend
        texts = {unmarked(text) for each in read_concepts() for text in each.spoken}
        texts |= {unmarked(text) for each in read_utterances() for text in each.spoken}
        fresh = sorted(text for text in texts - done if 6 <= len(text) <= 20)
        chosen = random.Random(0).sample(fresh, max(options.count - len(done), 0))
        lines = [{"text": text} for text in chosen]
    with Pool() as pool, options.output.open("a", encoding="utf-8") as output:
        for line in pool.imap(partial(hear, options.voices), lines):
            print(json.dumps(line, ensure_ascii=False), file=output, flush=True)


if __name__ == "__main__":
    main()
