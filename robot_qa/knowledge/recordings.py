"""Staff's own recordings of answers."""

from pathlib import Path

from robot_qa import limits
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Recording
from robot_qa.shipped import sha256


def read_recording(folder: Path, cell: str) -> Recording:
    """`folder` holds the table. Nothing outside it may become public speech."""
    from robot_qa.audio.files import read_sound

    file = (folder / cell.strip('"').replace("\\", "/")).resolve()
    if not file.is_relative_to(folder.resolve()):
        raise RobotQAError(f"the recording {cell} is outside {folder}. Copy it there.")
    if not file.is_file():
        raise RobotQAError(f"the recording {cell} is not in {folder}. Copy it there.")
    if file.stat().st_size > limits.FILE_BYTES:
        raise RobotQAError(f"{file}: over the limit of {limits.FILE_BYTES // 2**20} MB.")
    if not abs(read_sound(file).samples).max(initial=0) > 0.01:
        raise RobotQAError(f"the recording {cell} is silent. Record it again.")
    return Recording(str(file), sha256(file))
