"""Keeps a running service in step with the knowledge folder and the store."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Knowledge
from robot_qa.store.folder import NO_SAMPLE, REFUSED, fingerprint
from robot_qa.store.versions import KnowledgeStore, StoreDamaged, Version

SETTLE_S = 0.7  # A file that has not changed for this long has been saved.
RETRY_S = 3.0
NOTHING_SERVED = "No question can be answered until this is mended"
SET_ASIDE = (
    "the store was damaged, so the knowledge files are served. Restore a backup if they are out of"
    " date, then remove this file."
)
Prepared = TypeVar("Prepared")
log = logging.getLogger(__name__)


class Follower(Generic[Prepared]):
    """Prepares each new version beside the one in use, then swaps them in one assignment."""

    def __init__(self, config: Config, prepare: Callable[[Knowledge], Prepared]) -> None:
        self._store, self._prepare = KnowledgeStore(config), prepare
        self._followed: tuple[int, str] | None = None
        self._looked_at, self._retry_at = 0, 0.0
        self.current: tuple[int | None, Prepared] = None, prepare(Knowledge())
        """The version's number, and what was made of it."""
        self.fault: str | None = None
        self.look()

    def look(self) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            changed = self._store.file.stat().st_mtime_ns
            # Two writes can fall in one tick of the file system's clock.
            if changed == self._looked_at and abs(time.time_ns() - changed) > 3e9:
                return
            latest = self._store.latest()
            if latest and (latest.number, latest.saved) != self._followed:
                self.current = latest.number, self._prepare(self._store.load(latest.number))
                self._followed = latest.number, latest.saved
            self._looked_at, self.fault = changed, None
        except FileNotFoundError:
            self.fault = None  # Nothing has been published yet.
        except (RobotQAError, OSError) as error:
            self.fault, self._retry_at = str(error), time.monotonic() + RETRY_S


class FolderWatch:
    """Publishes the knowledge files whenever they are saved."""

    def __init__(self, config: Config) -> None:
        self._config, self._store = config, KnowledgeStore(config)
        self._state, self._due = fingerprint(config.knowledge), 0.0
        self._verified = 0
        self._refused: tuple[str, Version | None, str] = "", None, ""
        self.fault: str | None = None

    def look(self) -> None:
        now = time.monotonic()
        if (state := fingerprint(self._config.knowledge)) != self._state:
            self._state, self._due = state, now + SETTLE_S
        if now >= self._due:
            self._due = now + RETRY_S
            faults = [self._bring_up_to_date()]
            faults += [f"{file}: {SET_ASIDE}" for file in self._store.damaged_files()]
            self.fault = "\n".join(filter(None, faults)) or None

    def _bring_up_to_date(self) -> str:
        """Why the files are not what the robot serves, if they are not."""
        if not self._config.knowledge:
            return NO_SAMPLE
        try:
            latest = self._store.latest()
            if latest and (changed := self._store.file.stat().st_mtime_ns) != self._verified:
                self._store.load(latest.number)
                self._verified = changed
            if latest and self._store.seen().fingerprint == self._state:
                return ""
        except StoreDamaged:
            self._store.set_aside()
            latest = None
        except RobotQAError as error:
            return str(error)
        if self._refused[:2] == (self._state, latest):
            return self._refused[2]
        command = [sys.executable, "-P", "-m", "robot_qa.store.folder"]
        run = subprocess.run(command, input=self._config.to_json(), stdout=subprocess.PIPE)
        if not run.returncode:
            log.info("The knowledge files are published.")
            return ""
        cause = run.stdout.decode() or f"Publishing stopped with status {run.returncode}."
        served = f"Version {latest.number} is still served" if latest else NOTHING_SERVED
        if run.returncode == REFUSED:
            self._refused = self._state, latest, f"{served}:\n{cause}"
        return f"{served}:\n{cause}"
