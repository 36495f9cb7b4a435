"""A program's connection to the bus."""

import logging
import os
import time
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Self

import msgspec
import zmq

from robot_qa.bus.endpoints import open_socket, socket_path
from robot_qa.bus.messages import TOPICS, Channel, Message, decode, encode
from robot_qa.errors import RobotQAError

HELLO_EVERY_S = 0.05
BACKLOG = 500  # messages kept while the bus is away
MOST_SENDERS = 1000
log = logging.getLogger(__name__)


class Link:
    """One channel. It sends nothing until its own hello has come back through the proxy."""

    def __init__(self, folder: Path, channel: Channel, topics: Sequence[bytes]) -> None:
        inlet, outlet = (socket_path(folder, channel, side) for side in ("publish", "subscribe"))
        try:
            if inlet.exists() and not os.access(inlet, os.W_OK, effective_ids=True):
                raise PermissionError
        except PermissionError:  # ZeroMQ would retry for ever, in silence
            raise RobotQAError(
                f"{inlet}: permission denied. Join the service's group for the public channel;"
                " only its own user may open the private one."
            ) from None
        self._publisher, self.subscriber = open_socket(zmq.PUB), open_socket(zmq.SUB)
        self.monitor = self.subscriber.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._backlog: deque[list[bytes]] = deque(maxlen=BACKLOG)
        self._hello = f"hello.{uuid.uuid4().hex}".encode()
        self.joined = False
        for topic in (*topics, self._hello):
            self.subscriber.subscribe(topic)
        self._publisher.connect(f"ipc://{inlet}")
        self.subscriber.connect(f"ipc://{outlet}")
        self._next_hello = 0.0

    def send(self, frames: list[bytes]) -> None:
        self._backlog.append(frames)
        self.keep_up()

    def keep_up(self) -> None:
        if self.monitor.poll(0):
            self.monitor.recv_multipart()
            self.joined = False
        if not self.joined and time.monotonic() >= self._next_hello:
            self._publisher.send(self._hello)
            self._next_hello = time.monotonic() + HELLO_EVERY_S
        while self.joined and self._backlog:
            self._publisher.send_multipart(self._backlog.popleft())

    def take(self) -> list[bytes] | None:
        frames = self.subscriber.recv_multipart()
        if frames[0] != self._hello:
            return frames
        self.joined = True
        self.keep_up()
        return None

    def close(self) -> None:
        self.subscriber.disable_monitor()
        for socket in (self.monitor, self.subscriber, self._publisher):
            socket.close()


class Bus:
    """Publishes and receives typed messages. Use each from one thread."""

    def __init__(self, folder: Path, *wanted: type[Message], private: bool = False) -> None:
        """The private channel is joined if `wanted` needs it, or to publish there if `private`."""
        self.name = uuid.uuid4().hex[:8]
        topics: dict[Channel, list[bytes]] = {"public": [], "private": []}
        for topic, channel in map(TOPICS.__getitem__, wanted):
            topics[channel].append(topic)
        if not private and not topics["private"]:
            del topics["private"]
        self._links = {channel: Link(folder, channel, topics[channel]) for channel in topics}
        self._poller = zmq.Poller()
        for link in self._links.values():
            self._poller.register(link.subscriber, zmq.POLLIN)
            self._poller.register(link.monitor, zmq.POLLIN)
        self._inbox: deque[Message] = deque()
        self._sent: Counter[type[Message]] = Counter()
        self._last_seen: dict[tuple[str, type[Message]], int] = {}
        self.lost = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for link in self._links.values():
            link.close()

    @property
    def joined(self) -> bool:
        return all(link.joined for link in self._links.values())

    def join(self, timeout_s: float = 10) -> None:
        """Wait for the handshake. Nothing published afterwards, by anyone, is missed."""
        deadline = time.monotonic() + timeout_s
        while not self.joined:
            if time.monotonic() > deadline:
                raise RobotQAError("The bus does not answer. Start `robot-qa run`.")
            self._pump(HELLO_EVERY_S)

    def publish(self, message: Message) -> None:
        kind = type(message)
        self._sent[kind] += 1
        stamp = {"time": time.monotonic(), "sender": self.name, "sequence": self._sent[kind]}
        self._links[TOPICS[kind][1]].send(encode(msgspec.structs.replace(message, **stamp)))

    def receive(self, timeout_s: float) -> Message | None:
        deadline = time.monotonic() + timeout_s
        while not self._inbox:
            self._pump(max(deadline - time.monotonic(), 0))
            if time.monotonic() >= deadline:
                break
        return self._inbox.popleft() if self._inbox else None

    def arrived(self) -> list[Message]:
        """What is waiting now. A flood is taken a backlog at a time."""
        return list(islice(iter(lambda: self.receive(0), None), BACKLOG))

    def _pump(self, wait_s: float) -> None:
        for link in self._links.values():
            link.keep_up()
        wait_s = wait_s if self.joined else min(wait_s, HELLO_EVERY_S)
        ready = dict(self._poller.poll(round(wait_s * 1000)))
        for link in self._links.values():
            if link.subscriber in ready and (frames := link.take()):
                self._accept(frames)

    def _accept(self, frames: list[bytes]) -> None:
        try:
            message = decode(frames)
        except ValueError as error:
            log.warning("Dropped a malformed message on %r: %.100s", frames[0][:20], error)
            return
        if len(self._last_seen) > MOST_SENDERS:
            self._last_seen.clear()
        key = message.sender, type(message)
        self.lost += max(message.sequence - self._last_seen.get(key, message.sequence) - 1, 0)
        self._last_seen[key] = message.sequence
        self._inbox.append(message)
