"""Every message, and the one table of topics."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Struct

from robot_qa.audio.manner import Manner
from robot_qa.knowledge import Part

VERSION = 1
EARLY_PRESS_S = 1.0  # Speech that began this long before the talk button still belongs to it.
LONGEST_PRESS_S = 30.0  # Then its release was lost.
Channel = Literal["public", "private"]
Overlap = Literal["none", "start", "all"]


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

    offset: int = 0
    """Samples of the utterance that came before."""
    state: Literal["speech", "pause", "end"]
    revision: int = 0
    """How often the patient has gone on after a pause."""
    ended: float
    """Seconds on the monotonic clock at the latest speech."""
    distant: bool = False
    overlap: Overlap = "none"
    """How much of it came while the robot spoke."""


class Transcript(Message, frozen=True, kw_only=True):
    """What the recogniser has heard of a turn. The other fields are the utterance's."""

    text: str
    final: bool = True
    """False at a pause, when the patient may yet go on."""
    confidence: float = 1
    """The recogniser's, from 0 to 1."""
    revision: int = 0
    ended: float
    distant: bool = False
    overlap: Overlap = "none"


class Response(Message, frozen=True, kw_only=True):
    """What the robot decided to say, once the turn is over. It has none of the patient's words."""

    act: str
    entry: str | None
    choices: tuple[str, ...]
    parts: tuple[str, ...]
    """The texts to speak, in order."""
    action: str | None = None
    """The entry's cell for the robot's own programs."""


class Say(Message, frozen=True, kw_only=True):
    """What to speak. Other programs cannot put words in the robot's mouth."""

    parts: tuple[Part, ...]
    manner: Manner = Manner()
    urgent: bool = False
    """An emergency instruction, which nothing interrupts or replaces."""
    final: bool = False
    """The turn is dealt with, even if there is nothing to say."""
    wait_s: float | None = None
    """For an early reply: the silence that it needs. It is void if the patient goes on."""
    revision: int = 0
    ended: float = 0
    """Both the transcript's."""


class Play(AudioMessage, frozen=True, kw_only=True):
    """One part of a Say, for the loudspeaker."""

    rate: Annotated[int, msgspec.Meta(ge=8_000, le=192_000)]
    """Hz."""
    reply: str = ""
    """A digest of all the parts, so that an early reply is not spoken again as the final one."""
    part: int = 0
    last: bool
    urgent: bool = False
    wait_s: float | None = None
    revision: int = 0
    ended: float = 0


class Spoken(Message, frozen=True, kw_only=True):
    """The loudspeaker has finished the turn's response."""

    delay_s: float = 0
    """From the end of the question to the response's start, without the sound card's buffers."""


class Button(Message, frozen=True, kw_only=True):
    """From the robot's own program: the talk button."""

    pressed: bool


class Presence(Message, frozen=True, kw_only=True):
    """From the robot's own program: whether someone stands before the robot."""

    present: bool


class Alert(Message, frozen=True, kw_only=True):
    """Someone at the robot needs staff now. It repeats until it is acknowledged."""

    id: Annotated[str, msgspec.Meta(pattern=r"^[\w-]{1,64}\Z")]
    kind: Literal["emergency", "self_harm"]
    robot: Annotated[str, msgspec.Meta(max_length=200)]
    place: Annotated[str, msgspec.Meta(max_length=200)]
    raised: Annotated[datetime, msgspec.Meta(tz=True)]
    drill: bool = False


class Acknowledge(Message, frozen=True, kw_only=True):
    """A person has taken the alert."""

    id: str


class Drill(Message, frozen=True, kw_only=True):
    """A test is speaking to the robot, so alerts of the next few seconds are drills."""


class Status(Message, frozen=True, kw_only=True):
    """Sent every second by each service, once it is warm."""

    service: str
    lost: int
    """Messages that this service should have had and did not."""
    fault: str | None = None
    """What is still broken."""
    provider: str | None = None
    """What its models really run on."""
    knowledge: int | None = None
    """The version in use."""


class Fault(Message, frozen=True, kw_only=True):
    """Something is broken."""

    service: str
    cause: str


_PRIVATE = (Utterance, Transcript, Say, Play, Drill)
_PUBLIC = (Response, Spoken, Button, Presence, Alert, Acknowledge, Status, Fault)
TOPICS: dict[type[Message], tuple[bytes, Channel]] = {
    kind: (kind.__name__.lower().encode(), "private" if kind in _PRIVATE else "public")
    for kind in (*_PRIVATE, *_PUBLIC)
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
