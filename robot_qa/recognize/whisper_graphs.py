"""Turns Whisper's published safetensors into int8 ONNX graphs."""

import json
import re
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from robot_qa.graph_builder import CONTRIB, FLOAT, INT64, GraphBuilder
from robot_qa.recognize.whisper_encoder import WhisperEncoder

COMMON_TOKENS = 2500  # Tokens are numbered by frequency; these spell any English word.
ABBREVIATION = re.compile(r" ?([A-Z]+|[0-9]+|[A-Za-z]{1,2})")
CHINESE = re.compile("[ \u3000-\u303f\u4e00-\u9fff\uff00-\uffef\ufffd]+")


def convert_whisper(source: Path, target: Path) -> None:
    """Write the graphs, `whisper.json` and `silence.npy` into `target`."""
    config, generation, preprocessor, vocabulary = (
        json.loads((source / f"{name}.json").read_bytes())
        for name in ("config", "generation_config", "preprocessor_config", "vocab")
    )
    weights = {
        name.removeprefix("model."): weight.astype(np.float32, copy=False)
        for name, weight in load_file(source / "model.safetensors").items()
    }
    end = generation["eos_token_id"]
    spellings = _useful_tokens(vocabulary, end, set(generation["suppress_tokens"]))
    prompt = [
        generation["decoder_start_token_id"],
        generation["lang_to_id"]["<|zh|>"],
        generation["task_to_id"]["transcribe"],
        generation["no_timestamps_token_id"],
    ]
    # The output layer is a quarter of a decoder step, and Mandarin needs a seventh of it.
    embeddings = weights["decoder.embed_tokens.weight"][[*spellings, end, *prompt]]
    weights["decoder.embed_tokens.weight"] = embeddings
    weights["output.weight"] = embeddings[: len(spellings) + 1]
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    _encoder(GraphBuilder(weights), layers, heads).save(target / "encoder.onnx")
    aligning = generation["alignment_heads"]
    _decoder(GraphBuilder(weights), layers, heads, aligning).save(target / "decoder.onnx")
    description = {
        "tokens": [spelling.hex() for spelling in spellings.values()],
        "aligning_heads": aligning,
        "prompt_length": len(prompt),
        "mel_filters": preprocessor["mel_filters"],
    }
    (target / "whisper.json").write_text(json.dumps(description))
    WhisperEncoder(target, np.array(preprocessor["mel_filters"])).save_silence()


def _useful_tokens(vocabulary: dict[str, int], end: int, banned: set[int]) -> dict[int, bytes]:
    # Byte-level BPE writes printable bytes as themselves and the others from U+0100 up.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable}
    byte_of |= {chr(256 + index): byte for index, byte in enumerate(others)}
    useful = {}
    for token, number in vocabulary.items():
        if not token or number >= end or number in banned:
            continue
        spelling = bytes(byte_of[character] for character in token)
        text = spelling.decode(errors="replace")
        if (
            (text.isascii() and number < COMMON_TOKENS)
            or ABBREVIATION.fullmatch(text)
            or CHINESE.fullmatch(text)
        ):
            useful[number] = spelling
    return useful


def _encoder(graph: GraphBuilder, layers: int, heads: int) -> GraphBuilder:
    """Log-mel frames and the cache in; the longer cache and the decoder's view of them out."""
    weights = graph.weights
    x = graph.input("mel", [1, 80, "frames"])
    positions = graph.input("positions", [1, "new"], INT64)
    bias = graph.input("bias", [1, 1, "new", "all"])
    # The caller gives the frames on either side, so that a piece joins the one before it.
    for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
        kernel, shift = weights[f"{name}.weight"], weights[f"{name}.bias"]
        x = graph.gelu(graph.op("Conv", x, kernel, shift, strides=[stride]))
    x = graph.op("Transpose", x, perm=[0, 2, 1])
    x = graph.op("Add", x, graph.op("Gather", weights["encoder.embed_positions.weight"], positions))
    for layer in range(layers):
        name = f"encoder.layers.{layer}"
        x = _attend_to_self(graph, x, name, layer, heads, bias)
        x = _feed_forward(graph, x, name)
    x = graph.layer_norm(x, "encoder.layer_norm")
    for layer in range(layers):
        for part in "kv":
            flat = graph.linear(x, f"decoder.layers.{layer}.encoder_attn.{part}_proj")
            by_head = graph.op("Reshape", flat, [1, -1, heads, 64])
            graph.output(f"audio_{part}{layer}", graph.op("Transpose", by_head, perm=[0, 2, 1, 3]))
    return graph


def _decoder(
    graph: GraphBuilder, layers: int, heads: int, aligning: list[list[int]]
) -> GraphBuilder:
    """New tokens and the cache in; the cache, and each token's logits and aligning queries out."""
    weights, linear = graph.weights, graph.linear
    tokens = graph.input("tokens", [1, "new"], INT64)
    positions = graph.input("positions", [1, "new"], INT64)
    bias = graph.input("bias", [1, 1, "new", "audio"])

    def embedding(name: str, rows: str) -> str:
        table = weights[f"decoder.embed_{name}.weight"].astype(np.float16)  # as published
        return graph.op("Cast", graph.op("Gather", table, rows), to=FLOAT)

    x = graph.op("Add", embedding("tokens", tokens), embedding("positions", positions))
    queries = []
    for layer in range(layers):
        name = f"decoder.layers.{layer}"
        x = _attend_to_self(graph, x, name, layer, heads, "")
        audio = [graph.input(f"audio_{part}{layer}", [1, heads, "audio", 64]) for part in "kv"]
        normed = graph.layer_norm(x, f"{name}.encoder_attn_layer_norm")
        query = linear(normed, f"{name}.encoder_attn.q_proj")
        queries.append(query)
        attended = graph.op(
            "MultiHeadAttention", query, *audio, "", "", bias, num_heads=heads, domain=CONTRIB
        )
        x = graph.op("Add", x, linear(attended, f"{name}.encoder_attn.out_proj"))
        x = _feed_forward(graph, x, name)
    graph.output("logits", linear(graph.layer_norm(x, "decoder.layer_norm"), "output"))
    by_head = graph.op("Reshape", graph.op("Concat", *queries, axis=2), [-1, layers * heads, 64])
    kept = [layer * heads + head for layer, head in aligning]
    graph.output("queries", graph.op("Gather", by_head, kept, axis=1))
    return graph


def _attend_to_self(
    graph: GraphBuilder, x: str, name: str, layer: int, heads: int, bias: str
) -> str:
    """With a bias it looks both ways; without, only back."""
    past = [graph.input(f"past_{part}{layer}", [1, heads, "past", 64]) for part in "kv"]
    normed = graph.layer_norm(x, f"{name}.self_attn_layer_norm")
    projected = [graph.linear(normed, f"{name}.self_attn.{part}_proj") for part in "qkv"]
    attended, *present = graph.ops(
        "MultiHeadAttention",
        [*projected, "", "", bias, *past],
        3,
        unidirectional=int(not bias),
        num_heads=heads,
        domain=CONTRIB,
    )
    for part, cache in zip("kv", present, strict=True):
        graph.output(f"present_{part}{layer}", cache)
    return graph.op("Add", x, graph.linear(attended, f"{name}.self_attn.out_proj"))


def _feed_forward(graph: GraphBuilder, x: str, name: str) -> str:
    wide = graph.linear(graph.layer_norm(x, f"{name}.final_layer_norm"), f"{name}.fc1")
    return graph.op("Add", x, graph.gelu_linear(wide, f"{name}.fc2"))
