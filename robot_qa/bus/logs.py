"""A recording of the bus: JSON Lines, each a message with its topic, and any sound in Base64."""

import json
import os
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from robot_qa.bus.messages import TOPICS, Message
from robot_qa.errors import RobotQAError

CLOCKS = ("time", "ended")


def fields_of(message: Message) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(message)
    return {"topic": TOPICS[type(message)][0].decode()} | fields


def create_log(path: Path) -> BinaryIO:
    """Only its owner may read it, since it can hold patients' voices."""
    return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", 0)


def read_log(path: Path) -> list[Message]:
    kinds = {topic.decode(): kind for kind, (topic, _) in TOPICS.items()}
    messages = []
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                fields = json.loads(line)
                messages.append(msgspec.convert(fields, kinds[fields["topic"]]))
            except (ValueError, LookupError, TypeError, msgspec.ValidationError):
                if line.endswith(b"\n") or not messages:  # or else the recording was cut off here
                    raise RobotQAError(f"{path}: line {number}: not a recorded message.") from None
    return messages


def shifted(message: Message, by_s: float) -> Message:
    """As if it had happened that much later."""
    changes = {name: at + by_s for name in CLOCKS if (at := getattr(message, name, 0))}
    turn = message.turn and message.turn + round(by_s * 1000)
    return msgspec.structs.replace(message, turn=turn, **changes)
