"""Training and export of the shipped models. The runtime never imports this."""

import json
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent
MODELS = ROOT.parent / "models"
WORK = ROOT.parent / "build" / "training"
"""Checkpoints and other things that can be made again."""
FITTING_HOSPITALS = sorted(each for each in (ROOT / "hospitals").iterdir() if each.name != "sealed")
"""For choosing models and fitting thresholds. The sealed hospital is only ever measured."""


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
