"""Repeats each alert on the bus, to the webhook and aloud, until a person acknowledges it."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from robot_qa.alerts.book import AlertBook
from robot_qa.bus.messages import Acknowledge, Alert, Message, Say
from robot_qa.config import Config
from robot_qa.knowledge import Part

RETRY_S, CALL_EVERY_S = 3.0, 15.0
OLD_S, OLD_REPEAT_S = 3600.0, 600.0
ALL = "all"
DRILL_S = 60.0
UNSAVED = "An alert cannot be saved, so a restart would lose it. Free some disk space."
Send = Callable[[Alert], Future[bool]]
log = logging.getLogger(__name__)


@dataclass
class OpenAlert:
    alert: Alert
    raised: float
    due: float
    saved: bool = False
    sending: Future[bool] | None = None


class Dispatch:
    def __init__(self, config: Config, send: Send | None) -> None:
        """`send` posts to the webhook, if there is one, without waiting."""
        self._settings, self._send, self._book = config.alert, send, AlertBook(config.state)
        self._call = Part(config.fixed_phrases()["call_staff"])
        self._open: dict[str, OpenAlert] = {}
        self._closed: deque[str] = deque(maxlen=1000)
        self._next_look = self._next_call = 0.0
        self._undelivered: str | None = None

    @property
    def fault(self) -> str | None:
        unsaved = any(not each.saved for each in self._open.values())
        return self._undelivered or (UNSAVED if unsaved else None)

    def step(self, message: Message | None, now: float) -> list[Message]:
        closed: list[Message] = []
        if isinstance(message, Alert):
            self._admit(message, now)
        elif isinstance(message, Acknowledge):
            for alert_id in [*self._open] if message.id == ALL else [message.id]:
                closed += self._close(alert_id)
        if now >= self._next_look:  # for those raised while this service or the bus was down
            self._next_look = now + RETRY_S
            for alert in self._book.open_alerts():
                self._admit(alert, now)
            for each in self._open.values():
                each.saved = each.saved or self._book.save(each.alert)
        messages = [sent for each in [*self._open.values()] for sent in self._advance(each, now)]
        return closed + messages + self._call_aloud(now)

    def _admit(self, alert: Alert, now: float) -> None:
        if alert.id in self._closed:
            self._book.remove(alert)
        elif alert.id not in self._open:
            log.warning("Alert %s: %s%s.", alert.id, alert.kind, ", a drill" * alert.drill)
            raised = now - max(time.time() - alert.raised.timestamp(), 0)
            if not self._is_calling(now):  # The patient's own instruction comes first.
                self._next_call = raised + CALL_EVERY_S
            self._open[alert.id] = OpenAlert(alert, raised, now, self._book.save(alert))

    def _advance(self, each: OpenAlert, now: float) -> list[Message]:
        alert, age = each.alert, now - each.raised
        if each.sending and each.sending.done():
            sent, each.sending = each.sending, None
            if error := sent.exception():
                self._undelivered, each.due = str(error), min(each.due, now + RETRY_S)
            else:
                self._undelivered = None
                if sent.result() or alert.drill:
                    return self._close(alert.id)
        if alert.drill and age > DRILL_S and self._undelivered:
            self._close(alert.id)
            return []
        if now < each.due or each.sending:
            return []
        each.due = now + max(self._settings.repeat_s, OLD_REPEAT_S * (age > OLD_S))
        if self._send:
            each.sending = self._send(alert)
        return [alert, *(self._close(alert.id) if alert.drill and not self._send else [])]

    def _close(self, alert_id: str) -> list[Message]:
        if alert_id not in self._closed:
            self._closed.append(alert_id)
        if not (closed := self._open.pop(alert_id, None)):
            return []
        self._book.remove(closed.alert)
        log.warning("Alert %s is closed.", alert_id)
        return [Acknowledge(id=alert_id)]

    def _is_calling(self, now: float) -> bool:
        ages = (now - each.raised for each in self._open.values() if not each.alert.drill)
        return any(age < self._settings.call_aloud_s for age in ages)

    def _call_aloud(self, now: float) -> list[Message]:
        if now < self._next_call or not self._is_calling(now):
            return []
        self._next_call = now + CALL_EVERY_S
        return [Say(turn=round(now * 1000), parts=(self._call,), urgent=True)]
