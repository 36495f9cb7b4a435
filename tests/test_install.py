import json
import os
import subprocess
import sys

import pytest

from robot_qa.shipped import SAMPLE_QUESTION
from tests.conftest import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_elsewhere_it_sets_itself_up_and_answers(tmp_path, source):
    package = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-w", "-o", tmp_path, ROOT], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    programs = tmp_path / "venv" / "bin"
    subprocess.run([programs / "pip", "install", "-q", "--no-compile", package], check=True)
    empty = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("DATA", "CACHE", "CONFIG")}
    result = subprocess.run(
        [programs / "robot-qa", "ask", "--audio", SAMPLE_QUESTION, "--json"],
        cwd=tmp_path,
        env=os.environ | empty,
        capture_output=True,
        text=True,
    )
    assert "Setting up whisper-small" in result.stderr
    assert json.loads(result.stdout)["act"] == "answer"
    assert not list((tmp_path / "venv").glob("lib/*/site-packages/torch"))
