"""Where the bus's sockets lie, and who may reach them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import zmq
from filelock import FileLock, Timeout

from robot_qa.bus.messages import Channel
from robot_qa.errors import RobotQAError

LARGEST_FRAME = 64 * 2**20  # bytes; twice the longest answer's sound
FOLDER_MODES: dict[Channel, int] = {"public": 0o750, "private": 0o700}


def socket_path(folder: Path, channel: Channel, side: Literal["publish", "subscribe"]) -> Path:
    path = folder.absolute() / channel / side
    if len(os.fsencode(path)) > zmq.IPC_PATH_MAX_LEN:
        raise RobotQAError(f"{folder}: too long for a socket. Set a shorter folder under [bus].")
    return path


def open_socket(kind: int) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger = 0  # Unsent messages must not hold up a shutdown.
    socket.maxmsgsize = LARGEST_FRAME
    return socket


@contextmanager
def only_one(folder: Path, service: str) -> Iterator[None]:
    """Holds the service's lock. Two of any service would answer each patient twice."""
    folder.mkdir(0o750, parents=True, exist_ok=True)
    try:
        # It waits a moment, since `doctor` takes the lock to see whether it is held.
        lock = FileLock(folder / f"{service}.lock", timeout=0.2).acquire()
    except Timeout:
        raise RobotQAError(f"{folder}: another robot-qa is running. Stop it first.") from None
    with lock:
        yield
