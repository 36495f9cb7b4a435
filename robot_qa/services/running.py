"""Runs services as threads of this process, until a signal or a failure stops them."""

import importlib
import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event

from msgspec.structs import replace

from robot_qa.bus.messages import Status
from robot_qa.bus.peer import Bus
from robot_qa.config import BusSettings, Config
from robot_qa.services import WORKERS
from robot_qa.services.station import TICK_S

GRACE_S = 1.5
Service = Callable[[Config, Event], None]
log = logging.getLogger(__name__)


def service_named(name: str) -> Service:
    serve: Service = importlib.import_module(f"robot_qa.services.{name}").serve
    return serve


def apart(config: Config, scratch: Path) -> Config:
    """For services that must not touch the real robot's bus, store or alerts."""
    alert = replace(config.alert, webhook="")
    return replace(config, bus=BusSettings(scratch / "bus"), state=scratch, alert=alert)


@contextmanager
def running(config: Config, services: Sequence[Service]) -> Iterator[Event]:
    """Yields the event that stops them. A service's error is raised on the way out."""
    stop, failures = Event(), []

    def guard(serve: Service) -> None:
        try:
            serve(config, stop)
        except Exception as error:
            failures.append(error)
        finally:
            stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread: the handler may have interrupted this one inside the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    threads = [threading.Thread(target=guard, args=[each], daemon=True) for each in services]
    for thread in threads:
        thread.start()
    try:
        yield stop
    finally:
        stop.set()
        deadline = time.monotonic() + GRACE_S
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        if any(thread.is_alive() for thread in threads):
            # A model that is loading cannot be interrupted, and Python's own exit would crash it.
            for failure in failures:
                log.error("%s", failure)
            os._exit(bool(failures))
        if failures:
            raise failures[0]


def wait_until_ready(config: Config, stop: Event, names: Sequence[str] = WORKERS) -> bool:
    """False if the services were stopped first."""
    waiting = set(names)
    with Bus(config.bus.folder, Status) as bus:
        while waiting and not stop.is_set():
            if isinstance(status := bus.receive(TICK_S), Status):
                if status.fault and status.service == "audio":
                    continue  # Nobody could ask yet.
                waiting.discard(status.service)
    return not stop.is_set()
