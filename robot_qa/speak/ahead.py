"""Renders what the cache lacks of each version of the knowledge, before anyone asks for it."""

import threading
from collections import deque
from concurrent.futures import Future

from robot_qa.config import Config
from robot_qa.knowledge import Knowledge, Part
from robot_qa.speak.renderer import Priority, Renderer
from robot_qa.speak.speaker import fixed_parts

RETRY_S, LONGEST_RETRY_S = 4.0, 600.0


class RenderingAhead:
    def __init__(self, renderer: Renderer, config: Config) -> None:
        self._renderer, self._fixed = renderer, fixed_parts(config)
        self._lock = threading.Lock()
        self._pending: deque[tuple[Part, Future[None]]] = deque()
        self._failed: dict[Part, str] = {}
        self._known: set[Part] = set()
        self._retry_at, self._retry_s = 0.0, RETRY_S

    def begin(self, knowledge: Knowledge) -> None:
        """In place of the version before. What has just been edited goes first."""
        parts = sorted(knowledge.speakable(), key=self._known.__contains__)
        self._known = set(parts)
        for part in self._fixed:
            self._renderer.cache.get(part)  # which removes a damaged file
        if parts:
            self._renderer.cache.prune([*self._fixed, *parts])
        for _, rendering in [*self._pending]:
            rendering.cancel()
        pending = deque(map(self._request, [*self._fixed, *parts]))
        with self._lock:
            self._pending, self._failed, self._retry_s = pending, {}, RETRY_S

    def check(self, now: float) -> str | None:
        """Why something cannot be spoken, until a later try succeeds."""
        with self._lock:
            while self._pending and self._pending[0][1].done():
                part, rendering = self._pending.popleft()
                self._failed.pop(part, None)
                if not rendering.cancelled() and (error := rendering.exception()):
                    self._failed[part], self._retry_at = str(error), now + self._retry_s
            if self._failed and not self._pending and now >= self._retry_at:
                self._pending.extend(map(self._request, self._failed))
                self._retry_s = min(2 * self._retry_s, LONGEST_RETRY_S)
            return next(iter(self._failed.values()), None)

    def _request(self, part: Part) -> tuple[Part, Future[None]]:
        priority = Priority.NOW if part in self._fixed else Priority.BACKGROUND
        return part, self._renderer.request(part, priority)
