"""Turns responses into sound without ever waiting, so that an emergency can overtake."""

import hashlib
from collections import deque
from concurrent.futures import Future

import msgspec

from robot_qa.audio import RATE, Sound, to_pcm
from robot_qa.audio.playback import QUIET
from robot_qa.bus.messages import Fault, Message, Play, Say
from robot_qa.config import Config
from robot_qa.knowledge import Part
from robot_qa.speak.renderer import Priority, Renderer

PATIENCE_S = 20.0  # Then the patient is better off at the desk.
URGENT_PATIENCE_S = 5.0
SILENCE = Sound(QUIET, RATE)


class Speaker:
    def __init__(self, renderer: Renderer, config: Config) -> None:
        self._renderer, self._volume = renderer, config.speak.volume
        self._missing, self._unknown = fixed_parts(config), Part(config.fixed_phrases()["unknown"])
        self._fixed: dict[Part, Sound] = {}
        self._parts: deque[tuple[Part, Future[None]]] = deque()
        self._say = Say(parts=())

    @property
    def busy(self) -> bool:
        return bool(self._parts)

    def keep_fixed_phrases(self) -> bool:
        """In memory, so that an emergency is spoken when the disk fails. True once all are."""
        for part in filter(self._renderer.cache.has, [*self._missing]):
            if sound := self._renderer.cache.get(part):
                self._fixed[part] = sound
                self._missing.remove(part)
        return not self._missing

    def begin(self, say: Say) -> None:
        """Replaces a response that is still waiting for its speech."""
        instructing = self.busy and self._say.urgent and self._say.wait_s is None
        if not say.parts or (instructing and not say.urgent):
            return
        if self.busy and (say.turn, say.parts) == (self._say.turn, self._say.parts):
            # Asking again does not make the patient any more patient.
            say = msgspec.structs.replace(say, time=self._say.time)
        for _, rendering in self._parts:
            rendering.cancel()
        self._say = say
        self._parts = deque(map(self._request, say.parts))

    def ready(self, now: float) -> list[Message]:
        """What can be published by now: one part, so that it plays while the next is read."""
        if not self._parts:
            return []
        part, rendering = self._parts[0]
        # The desk is no place for an emergency, whose instruction has been given by now.
        cause, fallback = (
            None,
            SILENCE if self._say.urgent else self._fixed.get(self._unknown, SILENCE),
        )
        if part in self._fixed:
            sound = self._fixed[part]
        elif not rendering.done():
            if now - self._say.time < (URGENT_PATIENCE_S if self._say.urgent else PATIENCE_S):
                return []
            sound, cause = fallback, "Speech was not rendered in time. Run `robot-qa build`."
        elif error := rendering.exception():
            sound, cause = fallback, str(error)
        elif cached := self._renderer.cache.get(part):
            sound = cached
        else:
            self._parts[0] = self._request(part)
            return []
        number = len(self._say.parts) - len(self._parts)
        self._parts.popleft()
        if cause is None:
            return [self._play(sound, number)]
        self._parts.clear()
        return [Fault(turn=self._say.turn, service="speak", cause=cause), self._play(sound, number)]

    def _play(self, sound: Sound, number: int) -> Play:
        say = self._say
        return Play(
            turn=say.turn,
            pcm=to_pcm(say.manner.applied(sound, self._volume).samples),
            rate=sound.rate,
            reply=hashlib.sha256(msgspec.json.encode(say.parts)).hexdigest()[:12],
            part=number,
            last=not self._parts,
            urgent=say.urgent,
            wait_s=say.wait_s,
            revision=say.revision,
            ended=say.ended,
        )

    def _request(self, part: Part) -> tuple[Part, Future[None]]:
        return part, self._renderer.request(part, Priority.NOW)


def fixed_parts(config: Config) -> list[Part]:
    return [*map(Part, config.fixed_phrases().values())]
