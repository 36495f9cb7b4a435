"""Turns responses into sound without ever waiting, so that an emergency can overtake."""

from collections import deque
from concurrent.futures import Future

from robot_qa.audio import Sound, to_pcm
from robot_qa.bus.messages import Fault, Message, Play, Say
from robot_qa.speak.renderer import Priority, Renderer

PATIENCE_S = 20.0  # Then the patient is better off at the desk.


class Speaker:
    def __init__(self, renderer: Renderer, phrases: dict[str, str]) -> None:
        self._renderer = renderer
        # In memory, so that an emergency is still spoken when the disk fails.
        self._fixed = {text: renderer.sound(text) for text in phrases.values()}
        self._fallback = self._fixed[phrases["unknown"]]
        self._parts: deque[tuple[str, Future[None]]] = deque()
        self._response = Say(act="ignore", entry=None, choices=(), parts=())

    @property
    def busy(self) -> bool:
        return bool(self._parts)

    def begin(self, response: Say) -> None:
        """Replaces a response that is still waiting for its speech."""
        if not response.parts or (self.busy and self._response.act == "emergency" != response.act):
            return
        for _, rendering in self._parts:
            rendering.cancel()
        self._response = response
        self._parts = deque(map(self._request, response.parts))

    def ready(self, now: float) -> list[Message]:
        """What can be published by now."""
        messages: list[Message] = []
        while self._parts:
            text, rendering = self._parts[0]
            sound: Sound | None
            if text in self._fixed:
                sound = self._fixed[text]
            elif not rendering.done():
                if now - self._response.time < PATIENCE_S:
                    break
                sound, cause = None, "Speech was not rendered in time. Run `robot-qa build`."
            elif error := rendering.exception():
                sound, cause = None, str(error)
            elif (sound := self._renderer.cache.get(text)) is None:
                self._parts[0] = self._request(text)
                break
            self._parts.popleft()
            if sound is None:
                sound = self._fallback
                self._parts.clear()
                messages.append(Fault(turn=self._response.turn, service="speak", cause=cause))
            messages.append(
                Play(
                    turn=self._response.turn,
                    pcm=to_pcm(sound.samples),
                    rate=sound.rate,
                    last=not self._parts,
                    urgent=self._response.act == "emergency",
                )
            )
        return messages

    def _request(self, text: str) -> tuple[str, Future[None]]:
        return text, self._renderer.request(text, Priority.NOW)
