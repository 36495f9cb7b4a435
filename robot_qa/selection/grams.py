"""Matching by short runs of characters and of syllables, which needs no meaning."""

from collections.abc import Sequence

import numpy as np

KIND_SHIFT, TOKEN_BITS = 48, 16


def grams(tokens: np.ndarray) -> np.ndarray:
    """The distinct characters, character pairs, and syllable pairs and triples, as numbers."""
    characters, sounds = tokens[1:-1].T
    pairs = sounds[:-1] << TOKEN_BITS | sounds[1:]
    kinds = (
        characters,
        characters[:-1] << TOKEN_BITS | characters[1:],
        pairs,
        pairs[:-1] << TOKEN_BITS | sounds[2:],
    )
    return np.unique(np.concatenate([kind << KIND_SHIFT | keys for kind, keys in enumerate(kinds)]))


def look_up(sorted_keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each wanted key a position, and whether the key is really there."""
    places = np.minimum(sorted_keys.searchsorted(wanted), len(sorted_keys) - 1)
    return places, sorted_keys[places] == wanted


class GramIndex:
    """TF-IDF cosine. It finds names that only this hospital has, however they were spelt."""

    def __init__(self, texts: Sequence[np.ndarray]) -> None:
        self._count = len(texts)
        keys = np.concatenate([[-1], *texts])  # never empty
        owners = np.repeat(np.arange(self._count + 1), [1, *map(len, texts)])
        order = keys.argsort(kind="stable")
        self._keys, self._starts, spread = np.unique(keys[order], True, return_counts=True)
        self._owners, self._ends = owners[order], self._starts + spread
        self._weights = np.log((self._count + 2) / spread) ** 2
        self._norms = np.sqrt(np.bincount(self._owners, np.repeat(self._weights, spread)) + 1e-9)

    def similarities(self, asked: np.ndarray) -> np.ndarray:
        places, found = look_up(self._keys, asked)
        scores = np.zeros(self._count + 1)
        for place in places[found]:
            scores[self._owners[self._starts[place] : self._ends[place]]] += self._weights[place]
        norm = np.sqrt(np.where(found, self._weights[places], self._weights[0] / 4).sum() + 1e-9)
        result: np.ndarray = (scores / self._norms / norm)[1:]
        return result
