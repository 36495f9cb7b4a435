"""Counts the public channel's messages for Prometheus."""

from threading import Event

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from robot_qa.bus.messages import Fault, Response, Spoken, Status
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.services.station import Station

TAKES = (Response, Spoken, Status, Fault)
DELAYS_S = (0.2, 0.3, 0.4, 0.6, 1, 2, 5)


def serve(config: Config, stop: Event) -> None:
    registry, settings = CollectorRegistry(), config.metrics

    def gauge(name: str, meaning: str) -> Gauge:
        return Gauge(f"robot_qa_{name}", meaning, ["service"], registry=registry)

    replies = Counter("robot_qa_replies", "Turns, by act", ["act"], registry=registry)
    faults = Counter("robot_qa_faults", "Faults reported", ["service"], registry=registry)
    delay = Histogram("robot_qa_reply_seconds", "To the reply", buckets=DELAYS_S, registry=registry)
    seen = gauge("last_status_timestamp_seconds", "When the service last said that it is alive")
    broken, lost = gauge("broken", "1 while a fault lasts"), gauge("lost", "Messages missed")
    version = gauge("knowledge_version", "The version in use")
    with Station("metrics", config, stop, *TAKES) as bus:
        if not settings.port:
            raise RobotQAError("Metrics are off. Set `port` under [metrics].")
        try:
            server, _ = start_http_server(settings.port, settings.host, registry)
        except OSError as error:
            raise RobotQAError(f"{error.strerror}. Change `port` under [metrics].") from None
        for message in bus.messages():
            match message:
                case Response():
                    replies.labels(message.act).inc()
                case Spoken() if message.delay_s:
                    delay.observe(message.delay_s)
                case Fault():
                    faults.labels(message.service).inc()
                case Status(service=service):
                    seen.labels(service).set_to_current_time()
                    broken.labels(service).set(bool(message.fault))
                    lost.labels(service).set(message.lost)
                    if message.knowledge:
                        version.labels(service).set(message.knowledge)
        server.shutdown()
