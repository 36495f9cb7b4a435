"""The XSUB/XPUB proxy that every message passes through."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import Literal

import zmq

from robot_qa.bus.endpoints import FOLDER_MODES, only_one, open_socket, socket_path
from robot_qa.bus.messages import Channel

Routes = dict[zmq.Socket[bytes], zmq.Socket[bytes]]


@contextmanager
def bound(folder: Path) -> Iterator[Routes]:
    """Hold the instance lock and the sockets."""
    with ExitStack() as stack:

        def bind(
            kind: int, channel: Channel, side: Literal["publish", "subscribe"]
        ) -> zmq.Socket[bytes]:
            path = socket_path(folder, channel, side)
            path.parent.mkdir(0o700, exist_ok=True)
            path.parent.chmod(FOLDER_MODES[channel])
            socket = stack.enter_context(open_socket(kind))
            socket.bind(f"ipc://{path}")
            path.chmod(0o660)
            return socket

        # A second bind would succeed, and take the path from the first.
        stack.enter_context(only_one(folder, "bus"))
        routes = {}
        for channel in FOLDER_MODES:
            inlet = bind(zmq.XSUB, channel, "publish")
            # Publishers send everything, so a new subscription need only get as far as here.
            inlet.send(b"\x01")
            routes[inlet] = bind(zmq.XPUB, channel, "subscribe")
        yield routes


def forward(routes: Routes, stop: Event, alive: Callable[[], None] = lambda: None) -> None:
    """`alive` is called every second."""
    poller = zmq.Poller()
    for socket in (*routes, *routes.values()):
        poller.register(socket, zmq.POLLIN)
    next_beat = 0.0
    while not stop.is_set():
        if time.monotonic() >= next_beat:
            next_beat = time.monotonic() + 1
            alive()
        for socket, _ in poller.poll(250):
            frames = socket.recv_multipart(copy=False)
            if socket in routes:  # the others bring subscriptions, already applied
                routes[socket].send_multipart(frames)
