"""The XSUB/XPUB proxy that every message passes through."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event
from typing import Literal

import zmq
from filelock import FileLock, Timeout

from robot_qa.bus.endpoints import FOLDER_MODES, open_socket, socket_path
from robot_qa.bus.messages import Channel
from robot_qa.errors import RobotQAError

Routes = dict[zmq.Socket[bytes], zmq.Socket[bytes]]


@contextmanager
def bound(folder: Path) -> Iterator[Routes]:
    """Hold the instance lock and the sockets."""
    folder.mkdir(0o750, parents=True, exist_ok=True)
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

        try:
            # A second bind would succeed, and take the path from the first.
            stack.enter_context(FileLock(folder / "lock", blocking=False))
        except Timeout:
            raise RobotQAError(f"{folder}: another robot-qa is running. Stop it first.") from None
        routes = {}
        for channel in FOLDER_MODES:
            inlet = bind(zmq.XSUB, channel, "publish")
            # Publishers send everything, so a new subscription need only get as far as here.
            inlet.send(b"\x01")
            routes[inlet] = bind(zmq.XPUB, channel, "subscribe")
        yield routes


def forward(routes: Routes, stop: Event) -> None:
    poller = zmq.Poller()
    for socket in (*routes, *routes.values()):
        poller.register(socket, zmq.POLLIN)
    while not stop.is_set():
        for socket, _ in poller.poll(250):
            frames = socket.recv_multipart(copy=False)
            if socket in routes:  # the others bring subscriptions, already applied
                routes[socket].send_multipart(frames)
