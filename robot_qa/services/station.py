"""What every service does on the bus besides its own work."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from threading import Event, Thread

from robot_qa.bus.endpoints import only_one
from robot_qa.bus.messages import Fault, Message, Status
from robot_qa.bus.peer import Bus
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.memory import give_back
from robot_qa.services.supervision import report_alive

BEAT_S = 1.0
TICK_S = 0.25
log = logging.getLogger(__name__)


class Station(Bus):
    def __init__(self, name: str, config: Config, stop: Event, *wanted: type[Message]) -> None:
        self._lock = ExitStack()
        self._lock.enter_context(only_one(config.bus.folder, name))
        super().__init__(config.bus.folder, *wanted, private=True)
        self._service, self._stop = name, stop
        self._next_beat, self._was_ready = 0.0, False
        self._reported: str | None = None
        self._background: list[Thread] = []
        self.wait_s = TICK_S
        """How long `messages` waits before it yields None."""
        self.warm = True
        """False holds back the Status that says this service is ready."""
        self.fault: str | None = None
        self.provider: str | None = None
        self.knowledge: int | None = None
        """These three go into each Status."""

    def __exit__(self, *failure: object) -> None:
        if isinstance(error := failure[1], RobotQAError):  # Say why, before a restart hides it.
            with suppress(RobotQAError):
                self.join(1)
                self.publish(Fault(service=self._service, cause=str(error)))
                time.sleep(TICK_S)  # Closing drops what is unsent.
        super().__exit__(*failure)
        self._lock.close()

    def messages(self) -> Iterator[Message | None]:
        """Until the service is stopped. The loop itself sends Status, so a hang shows."""
        while not self._stop.is_set():
            if self.fault != self._reported:
                self._reported, self._next_beat = self.fault, 0
                if self.fault:
                    self.report(self.fault)
                else:
                    log.info("%s: working again.", self._service)
            ready = self.warm and self.joined
            if time.monotonic() >= self._next_beat or ready > self._was_ready:
                self._beat(ready)
            yield self.receive(self.wait_s if self._was_ready else min(self.wait_s, TICK_S / 5))

    def in_background(self, step: Callable[[], None]) -> None:
        """Call it every tick, on a thread of its own. If it raises, the service ends."""

        def loop() -> None:
            while not self._stop.wait(TICK_S):
                step()

        self._background.append(Thread(target=loop, daemon=True))
        self._background[-1].start()

    def publish_all(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, Fault):
                log.error("%s: %s", message.service, message.cause)
            self.publish(message)

    def report(self, cause: object) -> None:
        self.publish_all([Fault(service=self._service, cause=str(cause))])

    def _beat(self, ready: bool) -> None:
        if not all(map(Thread.is_alive, self._background)) and not self._stop.is_set():
            raise RobotQAError("Following the knowledge failed. The log has the cause.")
        self._next_beat = time.monotonic() + BEAT_S
        if ready > self._was_ready:
            log.debug("%s: ready", self._service)
            give_back()
        self._was_ready = ready
        report_alive(ready, self.fault)
        if ready:
            self.publish(
                Status(
                    service=self._service,
                    lost=self.lost,
                    fault=self.fault,
                    provider=self.provider,
                    knowledge=self.knowledge,
                )
            )
