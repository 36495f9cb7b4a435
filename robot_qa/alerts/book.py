"""Open alerts on the disk, a file each, so that they outlive any service and the power."""

import logging
from pathlib import Path

import msgspec

from robot_qa.bus.messages import Alert
from robot_qa.durable import write_whole

FORMAT = 1
FIELDS = ("id", "kind", "robot", "place", "raised", "drill")
log = logging.getLogger(__name__)


def to_record(alert: Alert) -> bytes:
    """What is stored, and what the webhook gets."""
    return msgspec.json.encode({"format": FORMAT} | {name: getattr(alert, name) for name in FIELDS})


class AlertBook:
    def __init__(self, state: Path) -> None:
        self._folder = state / "alerts"

    def save(self, alert: Alert) -> bool:
        """False if the disk refuses, which must not hold the alert up."""
        try:
            self._folder.mkdir(0o750, parents=True, exist_ok=True)
            write_whole(self._folder / f"{alert.id}.json", to_record(alert))
        except OSError:
            return False
        return True

    def open_alerts(self) -> list[Alert]:
        alerts = []
        for file in self._folder.glob("*.json"):
            try:
                alerts.append(msgspec.json.decode(file.read_bytes(), type=Alert))
            except FileNotFoundError:
                continue  # just acknowledged
            except (OSError, msgspec.DecodeError):
                log.error("%s: an alert cannot be read. Check on the patient, and remove it.", file)
        return sorted(alerts, key=lambda alert: alert.raised)

    def remove(self, alert: Alert) -> None:
        try:
            (self._folder / f"{alert.id}.json").unlink(missing_ok=True)
        except OSError as error:
            log.error("Alert %s will come back after a restart: %s.", alert.id, error.strerror)
