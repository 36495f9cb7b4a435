"""Gets an emergency to a person. An alert never holds the patient's words."""

import uuid
from datetime import datetime
from typing import Literal

from robot_qa.bus.messages import Alert
from robot_qa.config import AlertSettings


def new_alert(
    kind: Literal["emergency", "self_harm"], settings: AlertSettings, drill: bool = False
) -> Alert:
    return Alert(
        id=uuid.uuid4().hex[:12],
        kind=kind,
        robot=settings.robot,
        place=settings.place,
        raised=datetime.now().astimezone().replace(microsecond=0),
        drill=drill,
    )
