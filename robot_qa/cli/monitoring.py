"""`monitor`, `replay` and `alerts`."""

import importlib
import logging
import tempfile
import time
from argparse import Namespace
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from robot_qa.alerts.book import AlertBook
from robot_qa.alerts.dispatch import ALL
from robot_qa.bus.logs import create_log, fields_of, read_log, shifted
from robot_qa.bus.messages import TOPICS, Acknowledge, Message, Status
from robot_qa.bus.peer import Bus
from robot_qa.cli.batches import print_json
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge.loading import or_sample
from robot_qa.services.running import apart, running, service_named, wait_until_ready
from robot_qa.services.station import TICK_S

LONGEST_GAP_S = 45.0  # No service remembers anything for longer.
LAST_WORD_S = 3.0
CONFIRM_S = 8.0
log = logging.getLogger(__name__)


def monitor(config: Config, options: Namespace) -> None:
    kinds = [
        kind for kind, (_, channel) in TOPICS.items() if options.private or channel == "public"
    ]
    states: dict[str, Status] = {}
    with (
        Bus(config.bus.folder, *kinds) as bus,
        create_log(options.record) if options.record else nullcontext() as file,
    ):
        bus.join()
        log.info("Listening.%s", " This holds patients' words and voices." * options.private)
        while True:
            if (message := bus.receive(1)) is None:
                continue
            if file:
                file.write(msgspec.json.encode(fields_of(message)) + b"\n")
            if isinstance(message, Status):  # shown only when it changes
                state = replace(message, time=0, sequence=0)
                if states.get(message.service) == state:
                    continue
                states[message.service] = state
            _show(message)


def _show(message: Message) -> None:
    fields = fields_of(message)
    fields.pop("pcm", None)
    print_json(fields)


def replay(config: Config, options: Namespace) -> None:
    module = importlib.import_module(f"robot_qa.services.{options.name}")
    inputs = [each for each in read_log(options.log) if isinstance(each, module.TAKES)]
    if not inputs:
        raise RobotQAError(f"{options.log}: nothing for {options.name}. Record with --private.")
    serve = module.serve
    if options.name == "audio":
        from robot_qa.audio.cards import RecordedCard

        serve = partial(serve, card=RecordedCard())
    with tempfile.TemporaryDirectory() as scratch:
        config = replace(config, knowledge=or_sample(config.knowledge), allow_sample=True)
        config = apart(config, Path(scratch))
        if options.name == "recognize":  # It leans toward the knowledge.
            from robot_qa.store.folder import publish_files

            publish_files(config)
        with (
            running(config, [service_named("bus"), serve]) as stop,
            Bus(config.bus.folder, *(kind for kind in TOPICS if kind is not Status)) as bus,
        ):
            if not wait_until_ready(config, stop, [options.name]):
                return
            bus.join()

            def show_outputs(until: float) -> None:
                while (left := until - time.monotonic()) > 0 and not stop.is_set():
                    if (message := bus.receive(min(left, TICK_S))) and message.sender != bus.name:
                        _show(message)

            shift = time.monotonic() - inputs[0].time
            for message in inputs:
                shift -= max(message.time + shift - time.monotonic() - LONGEST_GAP_S, 0)
                show_outputs(message.time + shift)
                bus.publish(shifted(message, shift))
            show_outputs(time.monotonic() + LAST_WORD_S)


def alerts(config: Config, options: Namespace) -> None:
    book = AlertBook(config.state)
    if not options.acknowledge:
        for each in book.open_alerts():
            print(each.id, each.raised, each.kind, each.place, "drill" * each.drill, sep="\t")
        return
    # It asks the service rather than the disk, which may have been too full to take the alert.
    closed = set()
    with Bus(config.bus.folder, Acknowledge, Status) as bus:
        bus.join()
        bus.publish(Acknowledge(id=options.acknowledge))
        deadline, beats = time.monotonic() + CONFIRM_S, 0
        while beats < 2:  # The first may have been on its way already.
            if time.monotonic() > deadline:
                raise RobotQAError("The alert service does not answer. Start it, and try again.")
            match message := bus.receive(TICK_S):
                case Status(service="alert"):
                    beats += 1
                case Acknowledge() if message.sender != bus.name:
                    closed.add(message.id)
    if not closed and options.acknowledge != ALL:
        raise RobotQAError(f"No open alert has the id {options.acknowledge}.")
    print(f"Acknowledged: {len(closed)}")
