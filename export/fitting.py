"""Fits a few weights."""

from collections.abc import Callable

import torch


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
