"""Every message, and the one table of topics."""

from typing import Annotated, Literal

import msgspec
from msgspec import Struct

VERSION = 1
Channel = Literal["public", "private"]


class Message(Struct, frozen=True, kw_only=True):
    """The envelope. The bus fills in all but `turn`."""

    version: int = VERSION
    turn: int = 0
    """Milliseconds on the monotonic clock when the patient began; 0 outside a turn."""
    time: float = 0
    """Seconds on the monotonic clock when this was published."""
    sender: str = ""
    sequence: int = 0
    """Counts the sender's messages on this topic, so that a loss shows."""


class AudioMessage(Message, frozen=True, kw_only=True):
    """A message whose sound travels as a frame of its own."""

    pcm: bytes = b""
    """Mono, signed 16-bit little-endian."""


class Utterance(AudioMessage, frozen=True, kw_only=True):
    """A piece of what the patient is saying, at 16 kHz."""

    final: bool


class Transcript(Message, frozen=True, kw_only=True):
    """What the recogniser heard in one turn."""

    text: str
    ended: float
    """Seconds on the monotonic clock when the utterance ended."""


class Response(Message, frozen=True, kw_only=True):
    """What the robot decided to say. It holds none of the patient's words."""

    act: str
    entry: str | None
    choices: tuple[str, ...]
    parts: tuple[str, ...]
    """The texts to speak, in order."""


class Say(Response, frozen=True, kw_only=True):
    """The copy of a response that is spoken. Other programs cannot put words in this one."""


class Play(AudioMessage, frozen=True, kw_only=True):
    """One part of a response, for the loudspeaker."""

    rate: Annotated[int, msgspec.Meta(ge=8_000, le=192_000)]
    """Hz."""
    last: bool
    urgent: bool = False
    """Part of an emergency instruction, which nothing replaces."""


class Spoken(Message, frozen=True, kw_only=True):
    """The loudspeaker has finished the turn's response."""


class Alert(Message, frozen=True, kw_only=True):
    """Someone at the robot needs staff now."""

    kind: Literal["emergency", "self_harm"]


class Status(Message, frozen=True, kw_only=True):
    """Sent every second by each service, once it is warm."""

    service: str
    lost: int
    """Messages that this service should have had and did not."""


class Fault(Message, frozen=True, kw_only=True):
    """Something is broken."""

    service: str
    cause: str


TOPICS: dict[type[Message], tuple[bytes, Channel]] = {
    Utterance: (b"utterance", "private"),
    Transcript: (b"transcript", "private"),
    Say: (b"say", "private"),
    Play: (b"play", "private"),
    Response: (b"response", "public"),
    Spoken: (b"spoken", "public"),
    Alert: (b"alert", "public"),
    Status: (b"status", "public"),
    Fault: (b"fault", "public"),
}
_KINDS = {topic: kind for kind, (topic, _) in TOPICS.items()}


def encode(message: Message) -> list[bytes]:
    fields = msgspec.structs.asdict(message)
    sound = [fields.pop("pcm")] if isinstance(message, AudioMessage) else []
    return [TOPICS[type(message)][0], msgspec.json.encode(fields), *sound]


def decode(frames: list[bytes]) -> Message:
    """Raises ValueError for anything but a message of this version."""
    kind = _KINDS.get(frames[0])
    if kind is None or len(frames) != 2 + issubclass(kind, AudioMessage):
        raise ValueError("an unknown topic, or the wrong number of frames")
    try:
        message = msgspec.json.decode(frames[1], type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from error
    if message.version != VERSION:
        raise ValueError(f"version {message.version}, not {VERSION}")
    return msgspec.structs.replace(message, pcm=frames[2]) if frames[2:] else message
