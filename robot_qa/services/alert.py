"""Gets alerts to a person. No other service opens a network connection."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from robot_qa.alerts.dispatch import Dispatch
from robot_qa.alerts.webhook import post
from robot_qa.bus.messages import Acknowledge, Alert
from robot_qa.config import Config
from robot_qa.services.station import Station

TAKES = (Alert, Acknowledge)
SENDERS = 8


def serve(config: Config, stop: Event) -> None:
    with Station("alert", config, stop, *TAKES) as bus, ThreadPoolExecutor(SENDERS) as senders:
        url = config.alert.webhook
        dispatch = Dispatch(
            config, (lambda alert: senders.submit(post, url, alert)) if url else None
        )
        for message in bus.messages():
            bus.publish_all(dispatch.step(message, time.monotonic()))
            bus.fault = dispatch.fault
