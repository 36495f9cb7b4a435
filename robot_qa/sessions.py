"""The one place that opens ONNX sessions."""

import os
from pathlib import Path

import onnxruntime

from robot_qa.errors import RobotQAError

MOST_THREADS = 4  # These models are too small to gain from more.


def open_session(graph: Path, threads: int = 0) -> onnxruntime.InferenceSession:
    """Load a graph. With `threads` at 0 it uses the cores that this process may run on."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or min(len(os.sched_getaffinity(0)), MOST_THREADS)
    options.log_severity_level = 3
    # Threads spin within a run, which is faster, and sleep between runs, so idle costs nothing.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise RobotQAError(
            f"{graph}: the model cannot be loaded ({error}). Delete it and run `robot-qa setup`,"
            " or reinstall robot-qa if the file came with it."
        ) from error
