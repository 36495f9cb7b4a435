"""What every service does on the bus besides its own work."""

import logging
import time
from collections.abc import Iterable, Iterator
from threading import Event

from robot_qa.bus.messages import Fault, Message, Status
from robot_qa.bus.peer import Bus
from robot_qa.config import Config

BEAT_S = 1.0
TICK_S = 0.25
log = logging.getLogger(__name__)


class Station(Bus):
    def __init__(
        self, name: str, config: Config, stop: Event, *wanted: type[Message], private: bool = False
    ) -> None:
        super().__init__(config.bus.folder, *wanted, private=private)
        self._service, self._stop = name, stop
        self._next_beat = 0.0
        self.wait_s = TICK_S
        """How long `messages` waits before it yields None."""
        self.working = True
        """False holds back the Status that says this service is ready."""

    def messages(self) -> Iterator[Message | None]:
        """Until the service is stopped. The loop itself sends Status, so a hang shows."""
        while not self._stop.is_set():
            if self.joined and self.working and time.monotonic() >= self._next_beat:
                if not self._next_beat:
                    log.debug("%s: ready", self._service)
                self._next_beat = time.monotonic() + BEAT_S
                self.publish(Status(service=self._service, lost=self.lost))
            yield self.receive(self.wait_s)

    def publish_all(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, Fault):
                log.error("%s: %s", message.service, message.cause)
            self.publish(message)

    def report(self, error: BaseException) -> None:
        self.publish_all([Fault(service=self._service, cause=str(error))])
