"""Where the bus's sockets lie, and who may reach them."""

import os
from pathlib import Path
from typing import Literal

import zmq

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
