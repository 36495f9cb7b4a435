"""Writes ONNX graphs from NumPy weights, so that no PyTorch is needed to make one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

FLOAT, INT64 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
CONTRIB = "com.microsoft"

Shape = Sequence[int | str]


class GraphBuilder:
    """Each method appends nodes and returns the name of their result."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: Shape, kind: int = FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, FLOAT, None))

    def ops(self, kind: str, inputs: Sequence[Any], count: int, **attributes: Any) -> list[str]:
        """A node with `count` results. An input that is not a name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [f"{kind}_{len(self._nodes)}_{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, names, results, **attributes))
        return results

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.ops(kind, inputs, 1, **attributes)[0]

    def layer_norm(self, x: str, name: str, epsilon: float = 1e-5) -> str:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, scale, shift, epsilon=epsilon)

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=CONTRIB)

    def float_linear(self, x: str, name: str) -> str:
        product = self.op("MatMul", x, self.weights[f"{name}.weight"].T)
        return self.op("Add", product, self.weights[f"{name}.bias"])

    def linear(self, x: str, name: str) -> str:
        """An int8 layer."""
        return self._int8_product(x, name, self.weights.get(f"{name}.bias", ""))

    def gelu_linear(self, x: str, name: str) -> str:
        """GELU, then an int8 layer.

        A few positions have huge activations here. Scaling each row by itself keeps them from
        flattening the rest, which halves the whole network's rounding error.
        """
        x = self.gelu(x)
        peak = self.op("Max", self.op("ReduceMax", x, axes=[-1]), np.float32(0.2))
        product = self._int8_product(self.op("Div", x, peak), name, "")
        return self.op("Add", self.op("Mul", product, peak), self.weights[f"{name}.bias"])

    def save(self, path: Path) -> None:
        graph = helper.make_graph(
            self._nodes, path.stem, self._inputs, self._outputs, self._constants
        )
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=9), path)

    def _int8_product(self, x: str, name: str, bias: np.ndarray | str) -> str:
        weight = self.weights[f"{name}.weight"].T
        # Seven bits: with eight, sums saturate on x86 processors that lack VNNI.
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-8) / 64
        rounded = np.round(weight / scale).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, rounded, scale, "", bias, domain=CONTRIB)

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def float_graph(path: Path) -> bytes:
    """The graph with its int8 layers in float. A GPU would hand each of them back to the CPU."""
    model = onnx.load(path)
    constants = {each.name: each for each in model.graph.initializer}
    nodes = []
    for node in model.graph.node:
        if node.op_type != "DynamicQuantizeMatMul":
            nodes.append(node)
            continue
        x, weight, scale, _, bias = node.input
        rounded, scales = (numpy_helper.to_array(constants[name]) for name in (weight, scale))
        constants[weight].CopyFrom(numpy_helper.from_array(rounded * scales, weight))
        model.graph.initializer.remove(constants[scale])
        product = f"{node.output[0]}_product" if bias else node.output[0]
        nodes.append(helper.make_node("MatMul", [x, weight], [product]))
        if bias:
            nodes.append(helper.make_node("Add", [product, bias], node.output))
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    serialized: bytes = model.SerializeToString()
    return serialized
