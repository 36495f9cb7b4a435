"""The `robot-qa` command. Results go to standard output, and all else to standard error."""

import importlib
import io
import logging
import sys

from msgspec.structs import replace

from robot_qa.cli.arguments import parser
from robot_qa.config import load_config
from robot_qa.errors import RobotQAError


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # A service's locale is often plain ASCII.
    options = parser().parse_args()
    log = logging.getLogger("robot_qa")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if options.command == "service" else logging.INFO)
    # A command imports only what it uses, so that a typed question starts quickly.
    module = importlib.import_module(f"robot_qa.cli.{options.module}")
    try:
        if getattr(options, "language", "zh") != "zh":
            raise RobotQAError("This version speaks only Mandarin. Leave out --language.")
        config = load_config(getattr(options, "config", None))
        if paths := getattr(options, "knowledge", None):
            config = replace(config, knowledge=tuple(paths))
        getattr(module, options.command)(config, options)
    except RobotQAError as error:
        sys.exit(str(error))
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except KeyboardInterrupt:
        sys.exit(130)
