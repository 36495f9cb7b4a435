"""Supervised warm-up, then advantage actor-critic. The robot and the export both use this."""

import random
from collections.abc import Sequence

import numpy as np

from robot_qa.policy import Move, Situation, by_rules
from robot_qa.policy.network import PolicyNetwork
from robot_qa.policy.simulator import DISCOUNT, Patients, Step, simulate

WARM_UP_TALKS, WARM_UP_STEPS, BATCH = 4000, 1500, 128
WARM_UP_RATE, ACTOR_RATE, CRITIC_RATE = 1e-2, 2e-3, 5e-3
DOUBT = 0.1  # A policy that never tries another move cannot learn that it is better.


def warm_up(patients: Patients, seed: int) -> PolicyNetwork:
    chance, network = random.Random(seed), PolicyNetwork.random(np.random.default_rng(seed))
    talks = (simulate(by_rules, patients, chance) for _ in range(WARM_UP_TALKS))
    steps = [step for talk in talks for step in talk.steps]
    for _ in range(WARM_UP_STEPS):
        states, allowed, moves = _arrays(batch := chance.choices(steps, k=BATCH))
        wanted = moves * (1 - DOUBT) + DOUBT * allowed / allowed.sum(axis=1, keepdims=True)
        network.actor.ascend(states, wanted - network.chances(states, allowed), WARM_UP_RATE)
        _criticise(network, states, batch)
    return network


def improve(
    network: PolicyNetwork,
    patients: Patients,
    chance: random.Random,
    updates: int,
    lived: Sequence[Step] = (),
) -> None:
    """Each update is on new simulated talks, and on as many `lived` steps if there are any."""

    def explore(situation: Situation) -> Move:
        chances = network.chances(situation.vector(), situation.allowed())
        return chance.choices(list(Move), chances.tolist())[0]

    for _ in range(updates):
        talks = (simulate(explore, patients, chance) for _ in range(BATCH))
        batch = [step for talk in talks for step in talk.steps]
        batch += chance.choices(lived, k=len(batch)) if lived else []
        states, allowed, moves = _arrays(batch)
        advantages = _criticise(network, states, batch)
        slopes = (moves - network.chances(states, allowed)) * advantages[:, None]
        network.actor.ascend(states, slopes, ACTOR_RATE)


def _criticise(network: PolicyNetwork, states: np.ndarray, batch: Sequence[Step]) -> np.ndarray:
    """Moves the critic by TD(0), and returns its errors, which are the advantages."""
    following = np.array([(step.following or step.situation).vector() for step in batch])
    later = network.values(following) * [step.following is not None for step in batch]
    errors: np.ndarray = [step.reward for step in batch] + DISCOUNT * later - network.values(states)
    network.critic.ascend(states, errors[:, None], CRITIC_RATE)
    return errors


def _arrays(batch: Sequence[Step]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return (
        np.array([step.situation.vector() for step in batch]),
        np.array([step.situation.allowed() for step in batch]),
        np.eye(len(Move))[[step.move for step in batch]],
    )
