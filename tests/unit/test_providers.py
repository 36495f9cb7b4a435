import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from robot_qa.graph_builder import float_graph
from robot_qa.selection.encoder import Encoder
from robot_qa.sessions import onnxruntime
from robot_qa.shipped import MODELS


def test_the_graph_for_a_gpu_has_no_int8_layer_and_gives_the_same_vectors():
    graph, expected = float_graph(MODELS / "encoder.onnx"), Encoder(MODELS).encode("药房在哪里")
    session = onnxruntime.InferenceSession(graph)
    inputs = {"tokens": expected.tokens[None], "lengths": np.array([len(expected.tokens)])}
    assert session.run(["vector"], inputs)[0][0] @ expected.vector > 0.99
    assert not any("Quantize" in node.op_type for node in onnx.load_from_string(graph).graph.node)


@pytest.mark.skipif(onnxruntime.get_device() == "GPU", reason="it needs a missing provider")
@pytest.mark.parametrize("provider", ["cuda", "tensorrt"])
def test_a_missing_provider_is_an_error_and_not_the_cpu(cli, config_file, provider):
    config_file.write_text(f'models.provider = "{provider}"')
    result = cli("ask", "药房在哪里")
    assert result.returncode == 1 and "was asked for and is missing" in result.stderr


def test_onnxruntime_keeps_no_telemetry(tmp_path):
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    command = [sys.executable, "-m", "robot_qa", "keywords", "门诊药房在哪里"]
    subprocess.run(command, env=environment, check=True)
    assert not list(tmp_path.rglob("*onnxruntime*"))
