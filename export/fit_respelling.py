"""Counts the respeller's language model and its table of mishearings."""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from export.corpus import patients_questions, read_concepts, read_utterances
from export.mishearing import aligned_characters
from robot_qa.selection.ngrams import count_ngrams
from robot_qa.text.normalize import matching_form
from robot_qa.text.syllables import blurred, syllables

# Imagined sightings, added to the real ones: of a homophone, an accent, and a near sound.
HOMOPHONE, ACCENT, NEAR, SIGHTINGS = 2.0, 0.3, 0.02, 20


def fit_respelling(data: Path, models: Path) -> None:
    texts = [
        text for each in read_concepts() for text in (*each.spoken, *each.written, each.answer)
    ]
    texts += [text for each in read_utterances() for text in each.spoken]
    texts += [text for text in patients_questions(data) if len(text) <= 40]
    texts = [matching_form(text) for text in texts]
    arrays = {
        f"{field}{length}": array
        for length, order in enumerate(count_ngrams(texts), 2)
        for field, array in order._asdict().items()
    }
    np.savez(models / "language_model.npz", **arrays)

    counts = Counter("".join(texts))
    readings = Counter(pair for text in texts for pair in zip(text, syllables(text), strict=True))
    spellings: dict[str, str] = defaultdict(str)
    for (character, sound), count in sorted(readings.items()):
        if count >= 0.02 * counts[character]:
            spellings[sound] += character
    total = counts.total()
    tables = {
        "frequency": {each: float(f"{count / total:.3g}") for each, count in counts.items()},
        "spellings": spellings,
        **_channel(sorted(spellings)),
    }
    (models / "mishearing.json").write_text(json.dumps(tables, ensure_ascii=False), "utf-8")


def _channel(all_sounds: list[str]) -> dict[str, dict[str, dict[str, float]]]:
    """By what was heard, then by what was said: the chance of that mistake."""
    aligned = aligned_characters()
    said_characters = Counter(said for said, _, _, _ in aligned)
    said_sounds = Counter(sound for _, sound, _, _ in aligned)
    wrong = [each for each in aligned if each[0] != each[2]]
    characters: dict[str, dict[str, float]] = defaultdict(dict)
    for (said, heard), count in Counter((each[0], each[2]) for each in wrong).items():
        characters[heard][said] = round(0.7 * count / (said_characters[said] + 6), 5)
    seen = Counter((each[1], each[3]) for each in wrong)
    sounds: dict[str, dict[str, float]] = defaultdict(dict)
    for said in all_sounds:
        for heard in all_sounds:
            if sightings := seen[said, heard] + _imagined(said, heard):
                sounds[heard][said] = round(sightings / (said_sounds[said] + SIGHTINGS), 6)
    return {"characters": characters, "sounds": sounds}


def _imagined(said: str, heard: str) -> float:
    if said == heard:
        return HOMOPHONE
    said, heard = blurred(said), blurred(heard)
    if said == heard:
        return ACCENT
    alike = any(
        said[0] in group and heard[0] in group for group in ("bp", "dt", "gk", "zcs", "jqx")
    )
    return NEAR if alike and said[1:] == heard[1:] else 0
