"""Trains small classifiers on the frozen encoder, so that new phrasings need no new encoder."""

from collections.abc import Sequence
from itertools import accumulate, chain
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from export.encodings import encode_all
from export.lessons import SAFETY_WEIGHTS, Example, Lessons
from robot_qa.graph_builder import GraphBuilder
from robot_qa.selection.encoder import ACTS
from robot_qa.selection.models import head_input
from robot_qa.text.words import segmenter

ENDINGS = 3500
HIDDEN, STEPS, BATCH = 256, 1500, 128


def fit_safety(lessons: Lessons, models: Path) -> None:
    said = lessons.classified()
    inputs = _encoded([each.text for each in said], models)
    _fit(inputs, [each.safety for each in said], SAFETY_WEIGHTS, models / "safety.onnx")


def fit_ending(lessons: Lessons, models: Path) -> None:
    """Whether the patient has finished: whole phrasings, against their beginnings."""
    chance = lessons.chance

    def beginning(said: Example) -> str:
        # Once the subject and what is asked of it have been said, the rest is courtesy.
        needed = max((at for at, tag in enumerate(said.tags) if tag), default=0)
        ends = accumulate(map(len, segmenter().lcut(said.text)))
        return said.text[: chance.choice([end for end in ends if end < needed] or [0])]

    phrasings = [*chain(*lessons.spoken)]
    to_robot = [each for each in lessons.utterances if each.act != ACTS.index("overheard")]
    whole = [*chance.sample(phrasings, ENDINGS), *chance.sample(to_robot, ENDINGS // 2)]
    begun = [beginning(lessons.misheard(each)) for each in chance.sample(phrasings, ENDINGS)]
    texts = [*(lessons.misheard(each).text for each in whole), *filter(None, begun)]
    labels = [int(at < len(whole)) for at in range(len(texts))]
    _fit(_encoded(texts, models), labels, [1.0, 1.0], models / "ending.onnx")


def _encoded(texts: list[str], models: Path) -> torch.Tensor:
    return torch.from_numpy(np.array([*map(head_input, encode_all(texts, models))]))


def _fit(
    inputs: torch.Tensor, classes: list[int], class_weights: Sequence[float], path: Path
) -> None:
    labels = torch.tensor(classes)
    mean, spread = inputs.mean(0), inputs.std(0)
    inputs = (inputs - mean) / spread
    first, last = nn.Linear(inputs.shape[1], HIDDEN), nn.Linear(HIDDEN, len(class_weights))
    head = nn.Sequential(nn.Dropout(0.4), first, nn.ReLU(), nn.Dropout(0.4), last)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=STEPS)
    for chosen in torch.randint(len(inputs), (STEPS, BATCH)):
        loss = functional.cross_entropy(
            head(inputs[chosen]), labels[chosen], torch.tensor(class_weights)
        )
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()

    graph = GraphBuilder({name: value.numpy() for name, value in head.state_dict().items()})
    x = graph.op("Sub", graph.input("features", [inputs.shape[1]]), mean.numpy())
    x = graph.op("Relu", graph.float_linear(graph.op("Div", x, spread.numpy()), "1"))
    graph.output("logits", graph.float_linear(x, "4"))
    graph.save(path)
