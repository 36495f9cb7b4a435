"""Trains the wording model: a vector and safety weights for each run of characters or syllables."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from export.lessons import SAFETY_WEIGHTS, Example, Lessons
from robot_qa.selection.encoder import SAFETY_CLASSES
from robot_qa.selection.grams import grams, look_up
from robot_qa.selection.vocabulary import Vocabulary

WIDTH, CONCEPTS, STEPS, SCALE = 256, 256, 1200, 14
SAFETY_STEPS, SAFETY_DECAY = 120, 2e-6
KEPT_SHARE = 0.6  # of a text's runs in a step, so that no single one is leant on


class Bags:
    def __init__(self, lessons: Lessons, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        keys, counts = np.unique(
            np.concatenate([*map(self._of, lessons.texts)]), return_counts=True
        )
        self.keys, self.counts = keys[counts >= 3], counts[counts >= 3]

    def _of(self, text: str) -> np.ndarray:
        return grams(self._vocabulary.tokens(text))

    def rows(self, example: Example) -> np.ndarray:
        places, found = look_up(self.keys, self._of(example.text))
        rows: np.ndarray = places[found]
        return rows


def packed(bags: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
    starts = np.cumsum([0, *map(len, bags[:-1])])
    return torch.from_numpy(np.concatenate(bags)), torch.from_numpy(starts)


def train_vectors(lessons: Lessons, bags: Bags, share: float = 1) -> np.ndarray:
    """`share` of the concepts are used, for the learning curve."""
    chance = lessons.chance
    concepts = chance.sample(range(len(lessons.spoken)), round(len(lessons.spoken) * share))
    spoken = {
        at: [
            bags.rows(each)
            for said in lessons.spoken[at]
            for each in (said, lessons.misheard(said))
        ]
        for at in concepts
    }
    written = {
        at: [*map(bags.rows, 2 * lessons.written[at] + lessons.answers[at])] for at in concepts
    }
    # Random vectors scaled by rarity start it off as TF-IDF, which unseen subjects still need.
    rarity = torch.from_numpy(np.log(len(lessons.texts) / bags.counts)).float()[:, None] / 10
    table = nn.Parameter(torch.randn(len(bags.keys), WIDTH) * rarity * 0.1)
    optimizer = torch.optim.Adagrad([table], lr=0.06, initial_accumulator_value=1e-6)
    for _ in range(STEPS):
        chosen = chance.sample(concepts, min(CONCEPTS, len(concepts)))
        texts = [chance.choice(side[at]) for side in (spoken, spoken, written) for at in chosen]
        rows, starts = packed(texts)
        kept = (torch.rand(len(rows)) < KEPT_SHARE).float()
        used, places = rows.unique(return_inverse=True)
        vectors = functional.embedding(used, table, sparse=True)
        sums = functional.embedding_bag(
            places, vectors, starts, mode="sum", per_sample_weights=kept
        )
        first, second, staff = functional.normalize(sums).chunk(3)
        pairs = ((first, staff), (second, staff), (first, second))
        labels = torch.arange(len(chosen))
        optimizer.zero_grad()
        torch.autograd.backward(
            [functional.cross_entropy(SCALE * a @ b.T, labels) for a, b in pairs]
        )
        with torch.sparse.check_sparse_tensor_invariants(enable=False):
            optimizer.step()
    vectors = table.detach()
    return (vectors * (127 / vectors.abs().max())).round().to(torch.int8).numpy()


def train_safety(lessons: Lessons, bags: Bags) -> tuple[np.ndarray, np.ndarray]:
    said = [*chain(*lessons.spoken), *lessons.utterances]
    said += [lessons.misheard(each) for each in said + 2 * lessons.utterances]
    rows = [bags.rows(each) for each in said]
    sizes = torch.tensor([max(len(each), 1) for each in rows])[:, None] ** 0.25
    inputs, labels = packed(rows), torch.tensor([each.safety for each in said])
    weights = nn.Parameter(torch.zeros(len(bags.keys), len(SAFETY_CLASSES)))
    bias = nn.Parameter(torch.zeros(len(SAFETY_CLASSES)))
    optimizer = torch.optim.Adam([weights, bias], lr=0.1)
    for _ in range(SAFETY_STEPS):
        logits = functional.embedding_bag(inputs[0], weights, inputs[1], mode="sum") / sizes + bias
        loss = functional.cross_entropy(logits, labels, torch.tensor(SAFETY_WEIGHTS))
        optimizer.zero_grad()
        torch.autograd.backward(loss + SAFETY_DECAY * weights.square().sum())
        optimizer.step()
    return weights.detach().numpy(), bias.detach().numpy()


def fit_wording(lessons: Lessons, models: Path) -> None:
    bags = Bags(lessons, Vocabulary.load(models / "vocabulary.json"))
    safety, bias = train_safety(lessons, bags)
    vectors = train_vectors(lessons, bags)
    np.savez(
        models / "wording.npz", keys=bags.keys, vectors=vectors, safety=safety, safety_bias=bias
    )
