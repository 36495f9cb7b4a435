"""Learning on the robot, for a hospital that turns it on. It keeps numbers, and no words.

The training runs in a process of its own, which takes the state folder as its argument.
"""

import logging
import random
import shutil
import subprocess
import sys
import zipfile
from collections import deque
from contextlib import suppress
from pathlib import Path

import msgspec

from robot_qa.policy import REWARDS, Move, Situation
from robot_qa.policy.network import PolicyNetwork
from robot_qa.policy.simulator import Step, load_patients, trial
from robot_qa.policy.training import improve
from robot_qa.priority import yield_to_replies
from robot_qa.shipped import MODELS

LESSON_STEPS, UPDATES, TRIAL_TALKS = 300, 100, 20_000
log = logging.getLogger(__name__)


class PolicyStore:
    def __init__(self, state: Path) -> None:
        self.folder = state / "policy"
        self.learnt, self._steps = self.folder / "policy.npz", self.folder / "steps-v1.jsonl"

    def policy(self) -> PolicyNetwork:
        try:
            return PolicyNetwork.load(self.learnt)
        except FileNotFoundError:
            pass
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            log.warning("%s: not used (%s). Run `robot-qa policy reset`.", self.learnt, error)
        return PolicyNetwork.load(MODELS / "policy.npz")

    def keep(self, steps: list[Step]) -> None:
        self.folder.mkdir(0o750, parents=True, exist_ok=True)
        with self._steps.open("ab") as file:
            file.write(b"".join(b"\n" + msgspec.json.encode(step) for step in steps))

    def steps(self) -> list[Step]:
        steps = []
        for line in self._steps.read_bytes().split() if self._steps.exists() else ():
            with suppress(msgspec.DecodeError):  # a line that a power cut tore
                steps.append(msgspec.json.decode(line, type=Step))
        return steps

    def learn(self) -> bool:
        """True if the new policy won on the simulator, and so has replaced the old one."""
        steps, patients, old = self.steps(), load_patients(MODELS), self.policy()
        self._steps.unlink(missing_ok=True)
        new = old.copy()
        improve(new, patients, random.Random(repr(steps)), UPDATES, steps)
        after, before = (trial(each, patients, count=TRIAL_TALKS) for each in (new, old))
        won = after.beats(before) and self.folder.exists()  # unless it was reset meanwhile
        if won:
            new.save(self.learnt)
        return won

    def reset(self) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder)


class Learner:
    """A policy that notes how patients take its moves."""

    def __init__(self, state: Path) -> None:
        self._state, self._store = state, PolicyStore(state)
        self._network, self._loaded = self._store.policy(), self._saved_at()
        self._open: Step | None = None
        self._finished: deque[Step] = deque(maxlen=LESSON_STEPS)

    def __call__(self, situation: Situation) -> Move:
        return self._network(situation)

    def note(self, patients_act: str, decision: tuple[Situation, Move] | None) -> None:
        """A finished turn: what the patient did, and what the policy then did, if it had a say."""
        if step := self._open:
            self._open = step._replace(reward=step.reward + REWARDS.get(patients_act, 0))
        if decision:
            # After an answer or the desk, a question is a new need.
            asked_back = step and step.move not in (Move.INFORM, Move.DESK) and decision[0].turns
            self.end_talk(decision[0] if asked_back else None)
            self._open = Step(*decision, 0)

    def end_talk(self, following: Situation | None = None) -> None:
        if self._open:
            self._finished.append(self._open._replace(following=following))
        self._open = None

    def work(self) -> None:
        """For a background thread."""
        if self._finished:
            try:
                self._store.keep([self._finished.popleft() for _ in range(len(self._finished))])
                if len(self._store.steps()) >= LESSON_STEPS:
                    subprocess.run([sys.executable, "-P", "-m", __name__, self._state])
            except OSError as error:  # A full disk must not stop the answers.
                log.warning("%s: %s. Nothing is learnt.", self._store.folder, error.strerror)
        if (saved := self._saved_at()) != self._loaded:
            self._network, self._loaded = self._store.policy(), saved

    def _saved_at(self) -> int | None:
        with suppress(OSError):
            return self._store.learnt.stat().st_mtime_ns
        return None


if __name__ == "__main__":
    yield_to_replies()
    PolicyStore(Path(sys.argv[1])).learn()
