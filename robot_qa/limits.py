"""Sizes past which input is refused. Each is far above real use."""

from robot_qa.errors import RobotQAError

ENTRIES = 50_000
FILE_BYTES = 50 * 2**20
UNPACKED_BYTES = 100 * 2**20
"""Of an xlsx file, which is a zip archive."""
COLUMNS = 200
TEXT_CHARACTERS = 2_000
"""Of a question, an answer, or a text to say."""
AUDIO_S = 120
DOCUMENT_CHARACTERS = 10_000
"""Of a text to take keywords from."""


def refuse_long(text: str, limit: int = TEXT_CHARACTERS) -> None:
    if len(text) > limit:
        raise RobotQAError(f"The text is over the limit of {limit:,} characters. Shorten it.")
