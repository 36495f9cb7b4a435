"""The language's data files: what patients hear, and the word lists behind the rules."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def language_data(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "zh" / f"{name}.toml").read_text("utf-8"))
