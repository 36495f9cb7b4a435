"""Gets speech rendered by a short-lived process, the most urgent text first."""

import itertools
import json
import queue
import select
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from enum import IntEnum
from typing import Self

import msgspec

from robot_qa.audio import Sound
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Part
from robot_qa.speak.cache import SpeechCache

IDLE_S = 2.0  # Then the process ends, and the robot has its memory back.
# Ten times what a slow board needs. Past it the engine has hung.
DEADLINE_S, DEADLINE_S_A_CHARACTER = 60.0, 2.0


class Priority(IntEnum):
    CLOSING = 0
    NOW = 1
    BACKGROUND = 2


class Renderer:
    def __init__(self, config: Config) -> None:
        self.cache = SpeechCache(config)
        self.provider: str | None = None
        """What the voice ran on, once it has run."""
        self._config = config
        self._jobs: queue.PriorityQueue[tuple[Priority, int, Part, Future[None]]]
        self._jobs = queue.PriorityQueue()
        self._order = itertools.count()
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._work, name="render", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._jobs.put((Priority.CLOSING, 0, Part(""), Future()))
        while self._thread.is_alive():
            if process := self._process:
                process.kill()
            self._thread.join(0.05)

    def request(self, part: Part, priority: Priority) -> Future[None]:
        """Done once the text is in the cache."""
        future: Future[None] = Future()
        if self.cache.has(part):
            future.set_result(None)
        else:
            self._jobs.put((priority, next(self._order), part, future))
        return future

    def sound(self, part: Part) -> Sound:
        """Wait for the text's speech."""
        while (sound := self.cache.get(part)) is None:
            self.request(part, Priority.NOW).result()
        return sound

    def _work(self) -> None:
        while True:
            try:
                priority, _, part, future = self._jobs.get(
                    timeout=IDLE_S if self._process else None
                )
            except queue.Empty:
                self._end_process()
                continue
            if priority == Priority.CLOSING:
                self._end_process()
                return
            if future.set_running_or_notify_cancel():
                if cause := None if self.cache.has(part) else self._render(part):
                    future.set_exception(RobotQAError(f"Cannot speak “{part.text[:20]}”: {cause}"))
                else:
                    future.set_result(None)

    def _render(self, part: Part) -> str | None:
        """The cause, if it fails."""
        lines = [msgspec.json.encode(part), b""]
        try:
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "robot_qa.speak.worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                    process_group=0,  # Ctrl-C is for the parent to handle.
                )
                lines.insert(0, self._config.to_json())
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(b"\n".join(lines))
            deadline_s = DEADLINE_S + DEADLINE_S_A_CHARACTER * len(part.reading or part.text)
            if not select.select([self._process.stdout], [], [], deadline_s)[0]:
                self._end_process()
                return f"the voice hung for {deadline_s:.0f} s, and was stopped."
            reply: list[str | None] = json.loads(self._process.stdout.readline())
            cause, self.provider = reply[0], reply[1] or self.provider
        except (OSError, ValueError):
            self._end_process()
            return "the voice's process died."
        return cause

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()
