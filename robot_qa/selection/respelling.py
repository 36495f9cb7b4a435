"""Recognisers get the sounds right and the characters wrong. This puts the characters back."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from robot_qa.selection.ngrams import BITS, BOUNDARY, Order, count_ngrams, next_probabilities
from robot_qa.text.syllables import surname_readings, syllables

BEAM, SPELLINGS = 6, 28
LOCAL_SHARE = 0.3  # of the language model that comes from the hospital's own text
LANGUAGE_WEIGHT = 0.8
RARE = 1e-6
LOCAL_FLOOR = 3e-4  # The hospital's own characters are worth trying, however rare elsewhere.


class Respeller:
    """A noisy channel: the likeliest text that the recogniser could have written this way."""

    def __init__(self, models: Path, local_texts: Sequence[str]) -> None:
        with np.load(models / "language_model.npz") as arrays:
            pairs, triples = (Order(*(arrays[f"{f}{n}"] for f in Order._fields)) for n in (2, 3))
        self._general, self._local = (pairs, triples), count_ngrams(local_texts)
        tables = json.loads((models / "mishearing.json").read_bytes())
        self._frequency: dict[str, float] = tables["frequency"]
        self._said_sounds: dict[str, dict[str, float]] = tables["sounds"]
        self._said_characters: dict[str, dict[str, float]] = tables["characters"]
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for sound, characters in tables["spellings"].items():
            self._spellings[sound].update(characters)
        self._local_characters = set("".join(local_texts))
        for character in self._local_characters - self._frequency.keys():
            self._spellings[syllables(character)[0]].add(character)
        for text in local_texts:
            for at, reading in surname_readings(text).items():
                self._spellings[reading[:-1]].add(text[at])
        self._options = lru_cache(4096)(self._find_options)

    def respell(self, heard: str) -> str:
        """For a matching form. The result is as long."""
        boundary = ord(BOUNDARY)
        texts, scores, histories = [""], np.zeros(1), np.array([boundary << BITS | boundary])
        steps = [self._options(*each) for each in zip(heard, syllables(heard), strict=True)]
        for nexts, base, channel in [*steps, (np.array([boundary]), np.array([0.05]), 0.0)]:
            general = next_probabilities(self._general, base, histories, nexts)
            local = next_probabilities(self._local, general, histories, nexts)
            language = np.log(general + LOCAL_SHARE * (local - general))
            totals = (scores[:, None] + LANGUAGE_WEIGHT * language + channel).ravel()
            best = np.argsort(-totals)[:BEAM]
            rows, chosen = best // len(nexts), nexts[best % len(nexts)]
            texts = [texts[row] + chr(point) for row, point in zip(rows, chosen, strict=True)]
            scores, histories = totals[best], (histories[rows] & (1 << BITS) - 1) << BITS | chosen
        return texts[0][:-1]

    def _find_options(self, heard: str, sound: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What may have been said, how common each is, and the log chance of this mishearing."""

        def frequency(character: str) -> float:
            return self._frequency.get(character, RARE)

        homophones = self._spellings[sound] | {heard}
        spelt_so = frequency(heard) ** 0.5 / sum(frequency(each) ** 0.5 for each in homophones)
        chances: dict[str, float] = defaultdict(float, self._said_characters.get(heard, {}))
        for said_sound, chance in self._said_sounds.get(sound, {sound: 0.1}).items():
            for said in self._spellings[said_sound]:
                chances[said] += chance * max(spelt_so, 0.05)
        chances[heard] = 1.0

        def promise(said: str) -> tuple[bool, float, str]:
            floor = LOCAL_FLOOR if said in self._local_characters else 0
            return said == heard, chances[said] * max(frequency(said), floor) ** 0.5, said

        kept = sorted(chances, key=promise, reverse=True)[:SPELLINGS]
        return (
            np.array([ord(said) for said in kept]),
            np.array([frequency(said) for said in kept]),
            np.log([chances[said] for said in kept]),
        )
