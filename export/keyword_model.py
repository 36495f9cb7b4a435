"""Makes paper 3's keyword model: its dictionary, its PageRank graph and its phrase weights."""

import json
from pathlib import Path

import jieba
import numpy as np
import torch

from export import read_lines
from export.fitting import minimise
from robot_qa.graph_builder import GraphBuilder
from robot_qa.selection.encoder import Encoder
from robot_qa.selection.keywords import KeywordModel

DAMPING, ITERATIONS = 0.5, 16
COMMON = 12  # occurrences; jieba's whole dictionary takes a second to load
FITTED_ABSTRACTS = 200  # the first of CSL's thousand; benchmarks measure on the others


def write_dictionary(lessons_text: str, path: Path) -> None:
    """jieba's common words, and those of its rare ones that the corpus uses."""
    used = {lessons_text[at : at + size] for size in (2, 3, 4) for at in range(len(lessons_text))}
    lines = jieba.get_dict_file().read().decode().splitlines()
    kept = [line for line in lines if int(line.split()[1]) >= COMMON or line.split()[0] in used]
    path.write_text("\n".join(kept) + "\n", "utf-8")


def export_pagerank(path: Path) -> None:
    graph = GraphBuilder({})
    op = graph.op
    words = graph.input("words", ["nodes", "width"])
    links, prior = graph.input("links", ["nodes", "nodes"]), graph.input("prior", ["nodes"])
    vectors = op("LpNormalization", words)
    text = op("LpNormalization", op("ReduceSum", words, [0], keepdims=0))
    similarity = op("Max", op("MatMul", vectors, text), np.float32(0.01))  # equation 1
    edges = op("Mul", links, op("Add", similarity, op("Unsqueeze", similarity, [1])))  # 4
    transitions = op("Mul", op("LpNormalization", edges, p=1), np.float32(DAMPING))  # 3
    scores = op("LpNormalization", op("Mul", similarity, prior), p=1)  # 5
    restart = op("Mul", scores, np.float32(1 - DAMPING))
    for _ in range(ITERATIONS):
        scores = op("Add", restart, op("MatMul", scores, transitions))  # 2
    graph.output("scores", scores)
    graph.output("vectors", vectors)
    graph.save(path)


def abstract_text(line: dict[str, str]) -> str:
    return f"{line['title']}。{line['abstract']}"


def fit_phrase_weights(data: Path, models: Path) -> None:
    model, encoder = KeywordModel(models), Encoder(models)
    lists = []
    for line in read_lines(data / "zh" / "csl" / "dev.jsonl")[:FITTED_ABSTRACTS]:
        phrases, features = model.phrases(abstract_text(line), encoder)
        if right := [at for at, phrase in enumerate(phrases) if phrase in line["keywords"]]:
            lists.append((torch.from_numpy(features), right))

    def loss(weights: torch.Tensor) -> torch.Tensor:
        losses = [-(features @ weights).log_softmax(0)[right].mean() for features, right in lists]
        return torch.stack(losses).mean() + 2e-3 * weights.square().sum()

    (models / "keywords.json").write_text(json.dumps(minimise(loss, lists[0][0].shape[1])))
