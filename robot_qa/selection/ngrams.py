"""A character trigram language model, in arrays so that a whole beam is scored at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from robot_qa.selection.grams import look_up

BOUNDARY = "^"
BITS = 16  # Matching forms lie within Unicode's first plane.
DISCOUNT = 0.8


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-16-le"), np.uint16).astype(np.int64)


class Order(NamedTuple):
    """The counts of one length of n-gram."""

    keys: np.ndarray
    shares: np.ndarray
    contexts: np.ndarray
    leftovers: np.ndarray
    """The probability that each context leaves to the shorter model."""

    def refine(self, shorter: np.ndarray, contexts: np.ndarray, nexts: np.ndarray) -> np.ndarray:
        places, known = look_up(self.contexts, contexts)
        leftover = np.where(known, self.leftovers[places], 1)
        places, seen = look_up(self.keys, contexts[:, None] << BITS | nexts)
        result: np.ndarray = self.shares[places] * seen + leftover[:, None] * shorter
        return result


def count_ngrams(texts: Iterable[str]) -> tuple[Order, Order]:
    """Pairs and triples, with absolute discounting."""
    points = code_points(BOUNDARY * 3 + (BOUNDARY * 2).join(texts) + BOUNDARY)
    pairs = points[:-1] << BITS | points[1:]
    triples = np.unique(pairs[:-1] << BITS | points[2:], return_counts=True)
    # Kneser-Ney: a pair counts once for each character that it follows.
    continued = np.unique(triples[0] & (1 << 2 * BITS) - 1, return_counts=True)
    return _order(*continued), _order(*triples)


def _order(keys: np.ndarray, counts: np.ndarray) -> Order:
    contexts, owners, kinds = np.unique(keys >> BITS, return_inverse=True, return_counts=True)
    totals = np.bincount(owners, counts)
    shares, leftovers = (counts - DISCOUNT) / totals[owners], DISCOUNT * kinds / totals
    return Order(keys, shares.astype(np.float32), contexts, leftovers.astype(np.float32))


def next_probabilities(
    model: tuple[Order, Order], base: np.ndarray, histories: np.ndarray, nexts: np.ndarray
) -> np.ndarray:
    """A row for each two-character history, and a column for each next character."""
    after_one = model[0].refine(base, histories & (1 << BITS) - 1, nexts)
    return model[1].refine(after_one, histories, nexts)
