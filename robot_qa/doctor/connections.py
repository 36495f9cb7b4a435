"""Checks of the bus, the sound devices and the alert path, with the robot running or stopped."""

import time
from contextlib import closing

import numpy as np

from robot_qa.alerts import new_alert
from robot_qa.alerts.webhook import TIMEOUT_S, post
from robot_qa.audio import RATE, Sound
from robot_qa.audio.cards import SoundCard, device_names
from robot_qa.audio.voice import level_db
from robot_qa.bus.endpoints import only_one
from robot_qa.bus.messages import Acknowledge, Fault, Status
from robot_qa.bus.peer import Bus
from robot_qa.bus.proxy import bound
from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.hil.recording import locate, record
from robot_qa.services import WORKERS

LISTEN_S = 3.0
CLIPPED_SHARE = 0.01
# Debian saves the mixer only at a clean shutdown.
MIXER = "Use `alsamixer`, then `alsactl store`."


def bus(config: Config) -> str:
    if not _is_running(config):
        with bound(config.bus.folder):
            return "its sockets can be opened; the robot is stopped"
    states, causes = _services(config)
    problems = [f"{name}: {each.fault}" for name, each in states.items() if each.fault]
    for name in (name for name in WORKERS if name not in states):
        problems.append(
            f"{name}: {causes.get(name, f'silent. See `journalctl -u robot-qa-{name}`.')}"
        )
    if problems:
        raise RobotQAError("\n".join(problems))
    return ", ".join(f"{n} ({s.provider})" if s.provider else n for n, s in sorted(states.items()))


def devices(config: Config) -> str:
    if _is_running(config) and (audio := _services(config)[0].get("audio")):
        if audio.fault:
            raise RobotQAError(f"{audio.fault} Found: {', '.join(device_names()) or 'none'}.")
        return (
            "in use by the robot, so the levels and the loop were NOT measured; stop it for those"
        )
    seconds = np.arange(RATE // 2) / RATE
    sweep = (0.4 * np.sin(2 * np.pi * (300 + 3000 * seconds) * seconds)).astype(np.float32)
    try:
        with closing(SoundCard(config.audio)) as card:
            quiet = record(card, 1.0)[RATE // 4 :]
            card.play(Sound(sweep, RATE))
            heard = record(card, 1.5)
            if card.fault:
                raise RobotQAError(card.fault)
    except RobotQAError as error:
        raise RobotQAError(f"{error} Found: {', '.join(device_names()) or 'none'}.") from None
    if not heard.any():
        raise RobotQAError(f"The microphone gives only silence. Unmute it. {MIXER}")
    if (start := locate(sweep, heard)) is None:
        raise RobotQAError(f"The microphone does not hear the loudspeaker. Turn both up. {MIXER}")
    echo = heard[start : start + len(sweep)]
    if np.mean(np.abs(echo) > 0.98) > CLIPPED_SHARE:
        raise RobotQAError(f"The loudspeaker overloads the microphone. Turn one down. {MIXER}")
    return (
        f"room {level_db(quiet):.0f} dBFS, own sound {level_db(echo):.0f} dBFS, loop"
        f" {start / RATE * 1000:.0f} ms; patients must reach {config.listen.near_dbfs:.0f} dBFS"
    )


def alerts(config: Config) -> str:
    settings, drill = config.alert, new_alert("emergency", config.alert, drill=True)
    if not settings.webhook:
        if not settings.local_only:
            raise RobotQAError(
                "Alerts reach nobody beyond the robot. Under [alert], set `webhook`, or choose"
                " local_only = true."
            )
        return "local only, as chosen: the bus, and calling aloud"
    if not _is_running(config) or "alert" not in _services(config)[0]:
        post(settings.webhook, drill)
        return "the webhook took a drill"
    with Bus(config.bus.folder, Acknowledge, Status) as link:
        link.join()
        link.publish(drill)
        deadline, cause = time.monotonic() + TIMEOUT_S + LISTEN_S, None
        while time.monotonic() < deadline:
            match link.receive(0.2):
                case Acknowledge(id=drill.id):
                    return "a drill went through the bus to the webhook"
                case Status(service="alert", fault=fault):
                    cause = fault
    raise RobotQAError(cause or "The alert service took no drill. Start robot-qa-alert.")


def _is_running(config: Config) -> bool:
    try:
        with only_one(config.bus.folder, "bus"):
            return False
    except RobotQAError:
        return True


def _services(config: Config) -> tuple[dict[str, Status], dict[str, str]]:
    """Each service's status, and the last cause that any gave for failing."""
    states: dict[str, Status] = {}
    causes: dict[str, str] = {}
    with Bus(config.bus.folder, Status, Fault) as link:
        link.join(LISTEN_S)
        deadline = time.monotonic() + LISTEN_S
        while time.monotonic() < deadline and not states.keys() >= set(WORKERS):
            match message := link.receive(0.2):
                case Status():
                    states[message.service] = message
                case Fault():
                    causes[message.service] = message.cause
    return states, causes
