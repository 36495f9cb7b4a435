"""The files that come with the package."""

import hashlib
import json
from pathlib import Path

from robot_qa.errors import RobotQAError

_PACKAGE = Path(__file__).parent
# A wheel carries the folder inside the package; a checkout has it at the top.
MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"
SAMPLE_HOSPITAL = MODELS / "sample" / "knowledge.csv"
SAMPLE_FACTS = MODELS / "sample" / "facts"
SAMPLE_QUESTION = MODELS / "sample" / "question.flac"
VOICE = MODELS / "voice.npy"


def verified_manifest(folder: Path) -> dict[str, str]:
    """Checksums by file name, once it is clear that every head was fitted to this encoder."""
    manifest = json.loads((folder / "manifest.json").read_bytes())
    for name, encoder in manifest["fitted_to"].items():
        if encoder != manifest["sha256"]["encoder.onnx"]:
            raise RobotQAError(f"{folder / name}: fitted to another encoder. Run `make heads`.")
    checksums: dict[str, str] = manifest["sha256"]
    return checksums


def verify_shipped() -> None:
    """A damaged model would load, and answer wrongly."""
    if file := damaged_file(MODELS, verified_manifest(MODELS)):
        raise RobotQAError(f"{file}: damaged. Install robot-qa again.")


def damaged_file(folder: Path, checksums: dict[str, str]) -> Path | None:
    files = {folder / name: checksum for name, checksum in checksums.items()}
    return next((f for f in files if not f.is_file() or sha256(f) != files[f]), None)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
