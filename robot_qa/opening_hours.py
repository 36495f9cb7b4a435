"""Weekly opening hours, such as `mon-fri 8:00-17:30`."""

import re
from collections.abc import Sequence
from datetime import datetime

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAY, TIME = "|".join(DAYS), r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9]|24:00"
SPAN = re.compile(rf"(?:({DAY})(?:-({DAY}))? +)?({TIME}) *- *({TIME})", re.IGNORECASE)
DAY_MINUTES = 24 * 60


def is_open(spans: Sequence[str], now: datetime) -> bool:
    """With no spans, always."""
    minute = now.weekday() * DAY_MINUTES + now.hour * 60 + now.minute
    openings = (opening for span in spans for opening in parse_span(span))
    return not spans or any((minute - at) % (7 * DAY_MINUTES) < length for at, length in openings)


def parse_span(span: str) -> list[tuple[int, int]]:
    """Each opening's minute of the week, and its length. It may run past midnight."""
    if not (found := SPAN.fullmatch(span.strip())):
        raise ValueError(f'"{span}" is not like "mon-fri 8:00-17:30" or "8:00-12:00"')
    days = found[1] or DAYS[0], found[2] or found[1] or DAYS[-1]
    first, last = (DAYS.index(day.lower()) for day in days)
    opens, closes = (int(time[:-3]) * 60 + int(time[-2:]) for time in found.groups()[2:])
    length = (closes - opens) % DAY_MINUTES or DAY_MINUTES
    return [((first + n) * DAY_MINUTES + opens, length) for n in range((last - first) % 7 + 1)]
