"""Trains the encoder on the phrase corpus. It resumes from its last checkpoint."""

import argparse
import json
import time
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from export import WORK
from export.encoder_model import Encoded, EncoderModel, batch, pretrained
from export.fitting import fitting_top1
from export.lessons import CONCEPTS, NO_LABEL, SAFETY_WEIGHTS, Example, Lessons
from robot_qa.selection.vocabulary import RESERVED, UNKNOWN, Vocabulary

SCALE = 20  # of cosines, before the softmax
WARM_UP = 25  # steps
ADAPTING_BATCH, MASKED_SHARE = 96, 0.15
CHECKPOINT = WORK / "encoder.pt"


def concept_loss(vectors: Tensor, concepts: Tensor, centres: Tensor) -> Tensor:
    """Pull a concept's texts together, against the batch and against every other concept."""
    itself = torch.eye(len(concepts), dtype=torch.bool)
    same = (concepts[:, None] == concepts) & ~itself
    logits = SCALE * vectors @ vectors.T
    rivals = logits.masked_fill(same | itself, -1e4).logsumexp(1, keepdim=True)
    among_all = functional.softplus(rivals - logits)[same].mean()
    # The robot's own task: a spoken phrasing picks among written ones.
    to_written = logits[: 2 * CONCEPTS, 2 * CONCEPTS : 3 * CONCEPTS]
    loss = among_all + functional.cross_entropy(to_written, torch.arange(CONCEPTS).repeat(2))
    # Centres lag behind the model, so they are compared only with each other.
    known = centres.any(1)
    if (ready := known[concepts]).any():
        to_centres = (SCALE * vectors[ready] @ centres.T).masked_fill(~known, -1e4)
        loss = loss + 0.4 * functional.cross_entropy(
            to_centres, concepts[ready], reduction="sum"
        ) / len(concepts)
    return loss


def label_loss(encoded: Encoded, examples: list[Example]) -> Tensor:
    """Safety, act and spans, so that the frozen encoder keeps what later heads need."""
    tags = torch.full(encoded.attention.shape, NO_LABEL)
    for row, each in zip(tags, examples, strict=True):
        row[1 : len(each.tags) + 1] = torch.tensor(each.tags)
    safety = torch.tensor([each.safety for each in examples])
    return (
        2 * functional.cross_entropy(encoded.safety, safety, torch.tensor(SAFETY_WEIGHTS))
        + functional.cross_entropy(encoded.act, torch.tensor([each.act for each in examples]))
        + 0.5 * functional.cross_entropy(encoded.spans.transpose(1, 2), tags)
    )


def adapt(model: EncoderModel, vocabulary: Vocabulary, lessons: Lessons, steps: int) -> None:
    """Paper 4's groundwork: predict masked characters of the corpus."""
    width = model.peaks.out_features
    head = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width))
    nn.init.eye_(head[0].weight)  # type: ignore[arg-type]
    optimizer = optimizer_for(model)
    optimizer.add_param_group({"params": head.parameters()})
    for _ in range(steps):
        texts = lessons.chance.sample(lessons.texts, ADAPTING_BATCH)
        tokens, lengths = batch([vocabulary.tokens(text) for text in texts])
        masked = (torch.rand(tokens.shape[:2]) < MASKED_SHARE) & (tokens[..., 0] >= RESERVED)
        states = model.forward(tokens.masked_fill(masked[..., None], UNKNOWN), lengths).states
        logits = head(states[masked]) @ model.characters.weight.T
        optimizer.zero_grad()
        torch.autograd.backward(functional.cross_entropy(logits, tokens[..., 0][masked]))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()


def optimizer_for(model: EncoderModel) -> torch.optim.AdamW:
    def rate(name: str) -> float:
        if name.startswith("layers."):
            return 7e-5 + 2e-5 * int(name.split(".")[1])
        embeddings = {"characters": 3e-4, "sounds": 4e-4, "positions": 5e-5, "input_norm": 1e-4}
        return embeddings.get(name.split(".")[0], 1e-3)

    groups = [{"params": [value], "lr": rate(name)} for name, value in model.named_parameters()]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--steps", type=int, default=900)
    parser.add_argument("--layers", type=int, default=6)
    parser.add_argument("--adapt", type=int, default=0, help="masked-language-model steps first")
    parser.add_argument("--checkpoint", type=Path, default=CHECKPOINT)
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    WORK.mkdir(parents=True, exist_ok=True)
    lessons = Lessons(options.data)
    model, vocabulary = pretrained(lessons.texts, options.layers)

    @torch.no_grad()
    def vectors_of(forms: list[str]) -> np.ndarray:
        return model.forward(*batch([*map(vocabulary.tokens, forms)])).vector.numpy()

    optimizer = optimizer_for(model)
    peaks = [group["lr"] for group in optimizer.param_groups]
    done, centres = 0, torch.zeros(len(lessons.spoken), model.peaks.out_features)
    checkpoint, draft = options.checkpoint, options.checkpoint.with_suffix(".part")
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        optimizer.load_state_dict(saved["optimizer"])
        done, centres = saved["step"], saved["centres"]
    else:
        adapt(model, vocabulary, lessons, options.adapt)
    vocabulary.save(checkpoint.with_name("vocabulary.json"))
    started = time.monotonic()
    for step, examples in enumerate(islice(lessons.batches(), done, options.steps), done + 1):
        share = min(step / WARM_UP, 1, 1.4 * (options.steps + 1 - step) / options.steps)
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * share
        encoded = model.forward(*batch([vocabulary.tokens(each.text) for each in examples]))
        concepts = torch.tensor([each.concept for each in examples if each.concept != NO_LABEL])
        vectors = encoded.vector[: len(concepts)]
        loss = concept_loss(vectors, concepts, centres) + label_loss(encoded, examples)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        centres[concepts] *= 2.5  # the old centre counts as this many new texts
        centres = functional.normalize(centres.index_add(0, concepts, vectors.detach()))
        report = {"step": step, "loss": loss.item(), "s": round(time.monotonic() - started)}
        if step % 100 == 0 or step == options.steps:
            report["top1"] = fitting_top1(vectors_of)
        if step % 25 == 0 or step == options.steps:
            state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save(state | {"step": step, "centres": centres}, draft)
            draft.replace(checkpoint)
        print(json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
