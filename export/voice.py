"""Picks the blend of Kokoro's Mandarin voices that is recognised best, as the robot's voice."""

import argparse
import random
from itertools import combinations
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from export import MODELS
from export.corpus import read_concepts
from export.listen import hear, read_voices, speak
from robot_qa.speak.kokoro import LONGEST_PIECE
from robot_qa.text.normalize import matching_form
from robot_qa.text.syllables import syllables

# Voices of standard Mandarin, two women and a man.
STANDARD = ("zf_xiaoxiao", "zf_xiaoyi", "zm_yunyang")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=Path, required=True, help="Kokoro's voice tables")
    parser.add_argument("--sentences", type=int, default=8)
    options = parser.parse_args()
    voices = read_voices(options.voices)
    answers = [each.answer for each in read_concepts()]
    plain = [text for text in answers if len(text) < 28 and not any(c.isascii() for c in text)]
    sentences = random.Random(0).sample(plain, options.sentences)

    def blend(names: tuple[str, ...]) -> np.ndarray:
        table: np.ndarray = np.mean([voices[name][:LONGEST_PIECE] for name in names], axis=0)
        return table

    def errors(names: tuple[str, ...]) -> int:
        heard = "".join(hear(speak(text, blend(names), 1)) for text in sentences)
        said, got = (syllables(matching_form(text)) for text in ("".join(sentences), heard))
        count = Levenshtein.distance(said, got)
        print(f"{' + '.join(names)}: {count} of {len(said)} syllables wrong", flush=True)
        return count

    blends = [names for size in (2, 3) for names in combinations(STANDARD, size)]
    np.save(MODELS / "voice.npy", blend(min(blends, key=errors)).astype(np.float16))


if __name__ == "__main__":
    main()
