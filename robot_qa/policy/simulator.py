"""A simulated patient, who draws on what the selector made of typed and misheard phrasings."""

import random
from pathlib import Path
from typing import NamedTuple

import msgspec

from robot_qa.policy import MOST_FAILURES, REWARDS, Move, Policy, Situation

DISCOUNT = 0.95
# Assumed, since no patients have been observed.
MISHEARD_YES_OR_NO, MISHEARD_CHOICE, WALKS_AWAY = 0.03, 0.08, 0.1
TRIAL_TALKS = 5000


class Phrasing(msgspec.Struct, array_like=True):
    entries: list[int]
    chances: list[float]
    right: list[bool]
    """These three are of the likeliest entries."""
    aside: float


class Need(msgspec.Struct, array_like=True):
    answerable: bool
    phrasings: list[Phrasing]


class Patients(msgspec.Struct):
    floor: float
    needs: list[Need]


class Step(NamedTuple):
    situation: Situation
    move: Move
    reward: float
    following: Situation | None = None


class Talk(NamedTuple):
    steps: list[Step]
    success: bool
    """The right entry was spoken, or the patient was sent to the desk and no entry is right."""
    turns: int


class Score(NamedTuple):
    success: float
    turns: float
    reward: float

    def beats(self, other: "Score") -> bool:
        """By the reward that it learnt from, and not at the cost of patients' success."""
        return self.success >= other.success and self.reward > other.reward


def load_patients(models: Path) -> Patients:
    return msgspec.json.decode((models / "patients.json").read_bytes(), type=Patients)


def simulate(policy: Policy, patients: Patients, chance: random.Random) -> Talk:
    need, rejected = chance.choice(patients.needs), set[int]()
    steps: list[Step] = []
    turns = failures = 0
    while True:
        said = chance.choice(need.phrasings)
        left = [at for at, entry in enumerate(said.entries) if entry not in rejected]
        chances = tuple(said.chances[at] for at in left)
        sure = max(chances, default=0) >= patients.floor
        situation = Situation(chances, sure, said.aside, failures, turns)
        if steps:
            steps[-1] = steps[-1]._replace(following=situation)
        move = policy(situation)
        named = left[: situation.choices(move) or int(move == Move.INFORM)]
        reward, success, took = _react(move, any(said.right[at] for at in named), need, chance)
        turns, failures = turns + took, failures + 1
        rejected.update(said.entries[at] for at in named)
        if success is None and failures == MOST_FAILURES:
            success = not need.answerable
            reward += DISCOUNT * _parting(success)
        steps.append(Step(situation, move, reward))
        if success is not None:
            return Talk(steps, success, turns)


def _react(
    move: Move, right: bool, need: Need, chance: random.Random
) -> tuple[float, bool | None, int]:
    """The reward, the success if the talk ends here, and the patient's turns."""
    if move in (Move.INFORM, Move.DESK):
        success = right if move == Move.INFORM else not need.answerable
        return _parting(success), success, 1
    # Drawn before they are needed, so that two policies meet the same luck.
    walks_away, slip = chance.random() < WALKS_AWAY, chance.random()
    if move == Move.REQUEST:
        return REWARDS["inform"], False if walks_away else None, 1
    misheard = slip < (MISHEARD_CHOICE if right and move == Move.OFFER else MISHEARD_YES_OR_NO)
    if right != misheard:  # The robot heard a yes or a choice, and answers.
        choosing = REWARDS["inform"] if move == Move.OFFER else 0
        return choosing + DISCOUNT * _parting(right), right, 2
    return REWARDS["reject"], False if walks_away else None, 2


def _parting(success: bool) -> float:
    return REWARDS["farewell" if success else "reject"]


def trial(policy: Policy, patients: Patients, seed: int = 0, count: int = TRIAL_TALKS) -> Score:
    """One seed gives every policy the same patients."""
    talks = [simulate(policy, patients, random.Random(seed * count + n)) for n in range(count)]
    rewards = sum(step.reward for talk in talks for step in talk.steps)
    successes, turns = sum(each.success for each in talks), sum(each.turns for each in talks)
    return Score(successes / count, turns / count, rewards / count)
