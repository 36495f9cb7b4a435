"""The policy's network and its critic, in NumPy, since the robot trains them too."""

import io
from pathlib import Path
from typing import Self

import numpy as np

from robot_qa.durable import write_whole
from robot_qa.policy import STATE_WIDTH, Move, Situation
from robot_qa.selection.encoder import softmax

FORMAT = 1
HIDDEN = 32
VALUE_SCALE = 10.0  # the largest reward


class Perceptron:
    """One hidden layer, trained by Adam."""

    def __init__(self, weights: list[np.ndarray]) -> None:
        self.weights = [each.copy() for each in weights]
        self._moments = [np.zeros((2, *each.shape)) for each in weights]
        self._steps = 0

    @classmethod
    def random(cls, outputs: int, chance: np.random.Generator) -> Self:
        first = chance.normal(0, 1, (STATE_WIDTH, HIDDEN))
        last = chance.normal(0, 0.05, (HIDDEN, outputs))
        return cls([first, np.zeros(HIDDEN), last, np.zeros(outputs)])

    def __call__(self, states: np.ndarray) -> np.ndarray:
        outputs: np.ndarray = self._hidden(states) @ self.weights[2] + self.weights[3]
        return outputs

    def ascend(self, states: np.ndarray, slopes: np.ndarray, rate: float) -> None:
        """`slopes` are those of the objective at the outputs, a row for each state."""
        hidden = self._hidden(states)
        inner = slopes @ self.weights[2].T * (1 - hidden**2)
        gradients = states.T @ inner, inner.sum(0), hidden.T @ slopes, slopes.sum(0)
        self._steps += 1
        rate *= np.sqrt(1 - 0.999**self._steps) / (1 - 0.9**self._steps)
        for weight, (mean, square), each in zip(
            self.weights, self._moments, gradients, strict=True
        ):
            mean += 0.1 * (each - mean)
            square += 0.001 * (each**2 - square)
            weight += rate * mean / (np.sqrt(square) + 1e-8)

    def _hidden(self, states: np.ndarray) -> np.ndarray:
        hidden: np.ndarray = np.tanh(states @ self.weights[0] + self.weights[1])
        return hidden


class PolicyNetwork:
    def __init__(self, actor: Perceptron, critic: Perceptron) -> None:
        self.actor, self.critic = actor, critic

    @classmethod
    def random(cls, chance: np.random.Generator) -> Self:
        return cls(Perceptron.random(len(Move), chance), Perceptron.random(1, chance))

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            if arrays["format"] != FORMAT:
                raise ValueError("it was written by a newer robot-qa")
            weights = [arrays[f"arr_{at}"] for at in range(8)]
        return cls(Perceptron(weights[:4]), Perceptron(weights[4:]))

    def save(self, file: Path) -> None:
        packed = io.BytesIO()
        np.savez(packed, *self.actor.weights, *self.critic.weights, format=FORMAT)
        write_whole(file, packed.getvalue())

    def copy(self) -> Self:
        return type(self)(Perceptron(self.actor.weights), Perceptron(self.critic.weights))

    def __call__(self, situation: Situation) -> Move:
        allowed = np.flatnonzero(situation.allowed())
        return Move(allowed[self.actor(situation.vector())[allowed].argmax()])

    def chances(self, states: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        return softmax(np.where(allowed, self.actor(states), -np.inf))

    def values(self, states: np.ndarray) -> np.ndarray:
        values: np.ndarray = self.critic(states)[:, 0] * VALUE_SCALE
        return values
