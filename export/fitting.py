"""Fits a few weights, and scores a model on the fitting hospitals."""

from collections.abc import Callable

import numpy as np
import torch

from export import FITTING_HOSPITALS, read_lines
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.text.normalize import matching_form


def minimise(loss: Callable[[torch.Tensor], torch.Tensor], count: int) -> list[float]:
    weights = torch.zeros(count, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights], max_iter=300, line_search_fn="strong_wolfe")

    def evaluate() -> torch.Tensor:
        optimizer.zero_grad()
        value = loss(weights)
        torch.autograd.backward(value)
        return value

    optimizer.step(evaluate)
    return [round(weight, 4) for weight in weights.tolist()]


def fitting_top1(vectors: Callable[[list[str]], np.ndarray], answer_weight: float = 0) -> float:
    """By the cosine alone. `vectors` takes matching forms."""
    right = []
    for hospital in FITTING_HOSPITALS:
        entries = load_knowledge([hospital]).entries
        lines = read_lines(hospital / "questions.jsonl")
        asked = [line for line in lines if line["kind"] == "paraphrase"]
        written = vectors([matching_form(each.question) for each in entries])
        if answer_weight:
            written += answer_weight * vectors([matching_form(each.answer) for each in entries])
        best = (vectors([matching_form(line["text"]) for line in asked]) @ written.T).argmax(axis=1)
        right += [entries[at].id in line["expect"] for at, line in zip(best, asked, strict=True)]
    return float(np.mean(right))
