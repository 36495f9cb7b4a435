"""Runs the proxy."""

from threading import Event

from robot_qa.bus.proxy import bound, forward
from robot_qa.config import Config
from robot_qa.services.supervision import report_alive


def serve(config: Config, stop: Event) -> None:
    with bound(config.bus.folder) as routes:
        forward(routes, stop, report_alive)
