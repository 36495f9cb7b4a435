"""The voice of a hospital service robot. `docs/commands.md` describes this API."""

from robot_qa.config import Config, load_config
from robot_qa.dialog.reply import Reply
from robot_qa.errors import RobotQAError
from robot_qa.robot import Robot

__all__ = ["Config", "Reply", "Robot", "RobotQAError", "load_config"]
