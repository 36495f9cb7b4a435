"""Trains the safety head on the frozen encoder, so that new emergencies need no new encoder."""

from itertools import chain
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from export.lessons import SAFETY_WEIGHTS, Lessons
from robot_qa.dialog.safety import head_input
from robot_qa.graph_builder import GraphBuilder
from robot_qa.selection.encoder import SAFETY_CLASSES, Encoder

ROUTINE_PHRASINGS = 3500
HIDDEN, STEPS, BATCH = 256, 1500, 128


def fit_safety(lessons: Lessons, models: Path) -> None:
    encoder = Encoder(models)
    said = [
        *lessons.utterances,
        *lessons.chance.sample([*chain(*lessons.spoken)], ROUTINE_PHRASINGS),
    ]
    said += [heard for each in lessons.utterances if (heard := lessons.misheard(each)) != each]
    rows = [head_input(encoder.encode(each.text)) for each in tqdm(said, mininterval=20)]
    inputs, labels = torch.from_numpy(np.array(rows)), torch.tensor([each.safety for each in said])
    mean, spread = inputs.mean(0), inputs.std(0)
    inputs = (inputs - mean) / spread
    first, last = nn.Linear(inputs.shape[1], HIDDEN), nn.Linear(HIDDEN, len(SAFETY_CLASSES))
    head = nn.Sequential(nn.Dropout(0.4), first, nn.ReLU(), nn.Dropout(0.4), last)
    optimizer = torch.optim.AdamW(head.parameters(), weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=STEPS)
    for chosen in torch.randint(len(inputs), (STEPS, BATCH)):
        loss = functional.cross_entropy(
            head(inputs[chosen]), labels[chosen], torch.tensor(SAFETY_WEIGHTS)
        )
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()

    graph = GraphBuilder({name: value.numpy() for name, value in head.state_dict().items()})
    x = graph.op("Sub", graph.input("features", [inputs.shape[1]]), mean.numpy())
    x = graph.op("Relu", graph.float_linear(graph.op("Div", x, spread.numpy()), "1"))
    graph.output("logits", graph.float_linear(x, "4"))
    graph.save(models / "safety.onnx")
