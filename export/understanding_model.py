"""Paper 4's joint model on the frozen encoder: a text's classes, and its BIO labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from export.encoder_graph import bi_lstm
from export.lessons import NO_LABEL
from robot_qa.graph_builder import INT64, GraphBuilder

EMBEDDING, MEMORY, BATCH = 48, 128, 64
ALPHA = 0.8  # The paper's loss: alpha for the classes, and 2 - alpha for the slots.


class Labelled(NamedTuple):
    tokens: np.ndarray
    states: np.ndarray
    classes: Mapping[str, int] = {}
    slots: Sequence[int] = ()
    """For each token, the two marks too. Empty if unknown."""


class JointModel(nn.Module):
    def __init__(
        self, token_counts: Sequence[int], state_width: int, classes: Mapping[str, int], slots: int
    ) -> None:
        """It has embeddings of its own, since the encoder learnt to ignore 那, 呢 and 不是."""
        super().__init__()
        self.embeddings = nn.ModuleList(nn.Embedding(count, EMBEDDING) for count in token_counts)
        width = state_width + EMBEDDING * len(token_counts)
        self.ways = nn.ModuleList(nn.LSTM(width, MEMORY, batch_first=True) for _ in range(2))
        self.classes = nn.ModuleDict(
            {name: nn.Linear(2 * MEMORY, count) for name, count in classes.items()}
        )
        self.slots, self.dropout = nn.Linear(2 * MEMORY, slots), nn.Dropout(0.25)
        for parameter in self.embeddings.parameters():
            nn.init.normal_(parameter, std=0.1)

    def forward(self, rows: Sequence[Labelled]) -> dict[str, Tensor]:
        """Logits. The rows are equally long, which is several times as fast as packing them."""
        tokens = torch.from_numpy(np.array([row.tokens for row in rows]))
        states = torch.from_numpy(np.array([row.states for row in rows])).float()
        own = [embed(tokens[..., at]) for at, embed in enumerate(self.embeddings)]
        x = self.dropout(torch.cat([functional.layer_norm(states, states.shape[2:]), *own], 2))
        forwards, backwards = self.ways[0](x)[0], self.ways[1](x.flip(1))[0].flip(1)
        memory = self.dropout(torch.cat([forwards, backwards], 2))
        logits = {name: layer(memory.amax(1)) for name, layer in self.classes.items()}
        return logits | {"slots": self.slots(memory)}


def equal_lengths(rows: Sequence[Labelled], order: Sequence[int], size: int) -> list[list[int]]:
    groups: dict[int, list[int]] = {}
    for at in order:
        groups.setdefault(len(rows[at].tokens), []).append(at)
    return [each[at : at + size] for each in groups.values() for at in range(0, len(each), size)]


def train(model: JointModel, rows: Sequence[Labelled], epochs: int, size: int = BATCH) -> None:
    batches = []
    for _ in range(epochs):
        epoch = equal_lengths(rows, torch.randperm(len(rows)).tolist(), size)
        batches += [epoch[at] for at in torch.randperm(len(epoch)).tolist()]
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=len(batches))
    for chosen in ([rows[at] for at in batch] for batch in batches):
        logits = model.forward(chosen)
        losses = [
            ALPHA
            * _loss(logits[name], torch.tensor([r.classes.get(name, NO_LABEL) for r in chosen]))
            for name in model.classes
        ]
        unknown = [NO_LABEL] * len(chosen[0].tokens)
        slots = pad_sequence([torch.tensor(row.slots or unknown) for row in chosen], True)
        # Halved, since a text has several times as many tokens as classes.
        losses.append((2 - ALPHA) * _loss(logits["slots"].flatten(0, 1), slots.flatten()) / 2)
        optimizer.zero_grad()
        torch.autograd.backward(torch.stack(losses).sum() / size)
        nn.utils.clip_grad_norm_(model.parameters(), 2)
        optimizer.step()
        schedule.step()
    model.eval()


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=0.01)


@torch.no_grad()
def predict(model: JointModel, rows: Sequence[Labelled], name: str) -> list[np.ndarray]:
    found: dict[int, np.ndarray] = {}
    for batch in equal_lengths(rows, range(len(rows)), BATCH):
        logits = model.forward([rows[at] for at in batch])[name]
        found.update(zip(batch, logits.log_softmax(-1).numpy(), strict=True))
    return [found[at] for at in range(len(rows))]


def export_joint(model: JointModel, state_width: int, path: Path) -> None:
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    for at, way in enumerate(("", "_reverse")):
        own = model.ways[at].state_dict().items()
        weights |= {f"lstm.{name}{way}": value.numpy() for name, value in own}
    graph = GraphBuilder(weights)
    op, dense = graph.op, graph.float_linear
    tokens = graph.input("tokens", [1, "length", len(model.embeddings)], INT64)
    states = graph.input("states", [1, "length", state_width])
    own_parts = [
        op("Gather", weights[f"embeddings.{at}.weight"], op("Gather", tokens, at, axis=2))
        for at in range(len(model.embeddings))
    ]
    normal = op("LayerNormalization", states, np.ones(state_width, np.float32))
    memory = bi_lstm(graph, op("Concat", normal, *own_parts, axis=2), "")
    peaks = op("ReduceMax", memory, axes=[1], keepdims=0)
    for name in model.classes:
        graph.output(name, op("Softmax", dense(peaks, f"classes.{name}")))
    graph.output("slots", op("Softmax", dense(memory, "slots")))
    graph.save(path)
