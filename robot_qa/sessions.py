"""The one place that opens ONNX sessions."""

import os
from pathlib import Path

from robot_qa.config import Provider
from robot_qa.errors import RobotQAError

# Official builds report to their maker unless this is set first. Nothing may leave the robot.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

MOST_THREADS = 4  # These models are too small to gain from more.
PROVIDERS: dict[Provider, list[str]] = {
    "cpu": ["CPUExecutionProvider"],
    "cuda": ["CUDAExecutionProvider"],
    # TensorRT lacks the fused attention operator, which should stay on the GPU all the same.
    "tensorrt": ["TensorrtExecutionProvider", "CUDAExecutionProvider"],
}


def open_session(
    graph: Path, provider: Provider = "cpu", threads: int = 0
) -> onnxruntime.InferenceSession:
    """Load a graph. With `threads` at 0 it uses the cores that this process may run on."""
    wanted = PROVIDERS[provider]
    _require(wanted[0], onnxruntime.get_available_providers())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or min(len(os.sched_getaffinity(0)), MOST_THREADS)
    options.log_severity_level = 3
    # Threads spin within a run, which is faster, and sleep between runs, so idle costs nothing.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Both would keep, for good, the memory that the longest ramble needed.
    options.enable_mem_pattern = options.enable_cpu_mem_arena = False
    try:
        source: Path | bytes = graph
        if provider != "cpu":
            from robot_qa.graph_builder import float_graph

            source = float_graph(graph)
        session = onnxruntime.InferenceSession(source, options, providers=wanted)
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise RobotQAError(
            f"{graph}: the model cannot be loaded ({error}). Run `robot-qa setup`,"
            " or reinstall robot-qa if the file came with it."
        ) from error
    # A provider can be listed and still fail to start, and onnxruntime then takes the CPU.
    _require(wanted[0], session.get_providers())
    session.disable_fallback()
    return session


def _require(provider: str, present: list[str]) -> None:
    if provider not in present:
        raise RobotQAError(
            f"{provider} was asked for and is missing. Install onnxruntime-gpu in place of"
            ' onnxruntime, with its NVIDIA libraries, or set provider = "cpu" under [models].'
        )
