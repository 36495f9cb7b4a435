"""Tells systemd that a service is ready and alive, by the protocol in sd_notify(3)."""

import os
import socket
from contextlib import suppress


def report_alive(ready: bool = True, fault: str | None = None) -> None:
    """Call it from the working loop, so that a hang gets the service restarted."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        status = " ".join((fault or ("Ready" if ready else "Starting")).split())[:500]
        lines = [f"STATUS={status}", "WATCHDOG=1", *(["READY=1"] if ready else [])]
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            abstract = address.replace("@", "\0", address.startswith("@"))
            manager.sendto("\n".join(lines).encode(errors="replace"), socket.MSG_DONTWAIT, abstract)
