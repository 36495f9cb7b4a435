"""Writes the trained encoder as an int8 ONNX graph."""

from pathlib import Path

import numpy as np
import onnx

from export.encoder_model import EPSILON, HEAD_WIDTH, EncoderModel
from robot_qa.graph_builder import CONTRIB, FLOAT, INT64, GraphBuilder


def export_encoder(model: EncoderModel, projection: np.ndarray, path: Path) -> None:
    """`projection` shortens token states to what is worth storing for every entry."""
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    graph = GraphBuilder(weights)
    op, dense = graph.op, graph.float_linear
    tokens = graph.input("tokens", ["batch", "length", 2], INT64)
    lengths = op("Cast", graph.input("lengths", ["batch"], INT64), to=onnx.TensorProto.INT32)
    places = op("Range", 0, op("Gather", op("Shape", tokens), 1), 1)
    real = op("Less", places, op("Unsqueeze", "lengths", [1]))
    padding = op("Unsqueeze", op("Where", real, np.float32(0), np.float32(-1e4)), [2])

    def embedding(name: str, rows: str) -> str:
        return op(
            "Cast", op("Gather", weights[f"{name}.weight"].astype(np.float16), rows), to=FLOAT
        )

    x = embedding("positions", places)
    for column, name in enumerate(("characters", "sounds")):
        x = op("Add", embedding(name, op("Gather", tokens, column, axis=2)), x)
    x = graph.layer_norm(x, "input_norm", EPSILON)
    heads = model.peaks.out_features // HEAD_WIDTH
    for name in (f"layers.{layer}" for layer in range(len(model.layers))):
        projected = [graph.linear(x, f"{name}.{part}") for part in ("query", "key", "value")]
        mixed = op("MultiHeadAttention", *projected, "", lengths, num_heads=heads, domain=CONTRIB)
        x = op("Add", x, graph.linear(mixed, f"{name}.mix"))
        x = graph.layer_norm(x, f"{name}.mix_norm", EPSILON)
        x = op("Add", x, graph.gelu_linear(graph.linear(x, f"{name}.widen"), f"{name}.narrow"))
        x = graph.layer_norm(x, f"{name}.narrow_norm", EPSILON)

    memory = bi_lstm(graph, x, lengths)
    attention = op("Softmax", op("Add", dense(memory, "attend"), padding), axis=1)
    context = op("ReduceSum", op("Mul", attention, x), [1], keepdims=0)
    peaks = op("ReduceMax", op("Add", memory, padding), axes=[1], keepdims=0)
    pooled = op("Concat", context, peaks, axis=1)
    graph.output("vector", op("LpNormalization", op("Add", context, dense(peaks, "peaks"))))
    graph.output("states", x)
    graph.output("brief_states", op("MatMul", x, projection))
    graph.output("attention", op("Squeeze", attention, [2]))
    graph.output("safety", dense(pooled, "safety"))
    graph.output("act", dense(pooled, "act"))
    graph.output("spans", op("Softmax", dense(memory, "spans")))
    graph.save(path)


def bi_lstm(graph: GraphBuilder, x: str, lengths: str) -> str:
    def both_ways(name: str) -> np.ndarray:
        # PyTorch orders the gates input, forget, cell, output; ONNX input, output, forget, cell.
        gates = (np.split(graph.weights[f"lstm.{name}_l0{way}"], 4) for way in ("", "_reverse"))
        return np.stack([np.concatenate([i, o, f, c]) for i, f, c, o in gates])

    states = graph.op(
        "LSTM",
        graph.op("Transpose", x, perm=[1, 0, 2]),
        both_ways("weight_ih"),
        both_ways("weight_hh"),
        np.concatenate([both_ways("bias_ih"), both_ways("bias_hh")], axis=1),
        lengths,
        direction="bidirectional",
        hidden_size=graph.weights["lstm.weight_hh_l0"].shape[1],
    )
    return graph.op("Reshape", graph.op("Transpose", states, perm=[2, 0, 1, 3]), [0, 0, -1])
