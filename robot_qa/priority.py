"""Background work, and the patient who is waiting."""

import os
from pathlib import Path


def yield_to_replies() -> None:
    """This process runs only when nothing else wants to. A niceness would still take a share."""
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))
