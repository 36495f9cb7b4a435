"""Leans the decoder toward the hospital's words, where the sound leaves it in doubt.

Only a word that has begun is helped to go on, so unrelated speech is written as it was heard.
"""

import codecs
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from robot_qa.text.normalize import HAN, simplified

BOOSTS = {2: 2.5, 1: 0.5}  # logits, by how many characters before the token match too
RIVALS = 12
CHARACTER = 3  # bytes of UTF-8; a rare character comes in two tokens
LONGEST_RUN = (max(BOOSTS) + 1) * CHARACTER
_simplified = lru_cache(1024)(simplified)


class Biasing:
    def __init__(self, texts: Iterable[str]) -> None:
        words = re.findall(f"[{HAN}]+", simplified("，".join(texts)))
        runs = {word[at : at + max(BOOSTS) + 1] for word in words for at in range(len(word))}
        self._runs = np.sort(np.array([b"", *map(str.encode, runs)], f"S{LONGEST_RUN}"))

    def choose(self, logits: np.ndarray, spellings: Sequence[bytes], spelled: bytes) -> int:
        """The next token, given the UTF-8 of the last few."""
        near = np.flatnonzero(logits > logits.max() - max(BOOSTS.values()))
        rivals: list[int] = near[np.argsort(-logits[near])[:RIVALS]].tolist()
        if len(rivals) == 1:
            return rivals[0]
        text, used = codecs.utf_8_decode(spelled, "ignore", False)
        contexts = {
            boost: _simplified(text[-length:]).encode() + spelled[used:]
            for length, boost in BOOSTS.items()
            if len(text) >= length
        }

        def score(token: int) -> float:
            met = (boost for boost, run in contexts.items() if self._has(run + spellings[token]))
            return float(logits[token]) + max(met, default=0)

        return max(rivals, key=score)

    def _has(self, run: bytes) -> bool:
        run = run[:LONGEST_RUN]
        at = int(self._runs.searchsorted(run))
        return at < len(self._runs) and bool(self._runs[at].startswith(run))
