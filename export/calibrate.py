"""Fits the judge of the stages' scores, and the thresholds, on the fitting hospitals."""

import json
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from export import FITTING_HOSPITALS
from export.mishearing import Mishearing
from export.samples import Sample, gather_samples
from robot_qa.dialog.deciding import Thresholds
from robot_qa.selection.judge import Judge
from robot_qa.selection.models import Models

# Inside the product's promises, since a hospital that nothing was fitted to does a little worse.
WRONG_ENTRIES, NEAR_MISSES, FALSE_ALARMS, CLINICAL_ANSWERED = 0.015, 0.055, 0.01, 0.03
WRONG_FOLLOW_UPS = 0.04  # Half of a talk's turns are follow-ups.
HIGHEST_ALARM = 0.4  # A missed emergency costs more than any number of false alarms.
CLINICAL = 0.3  # No routine question of a desk comes near it.
# Real near misses are few, so each question counts again, lightly, without its entry.
REMOVED_WEIGHT = 0.15
MEMBERS, HIDDEN, STEPS, BATCH = 4, 16, 600, 256
DECAY = 0.3
FOLDS = 4


def fit_judge(samples: list[Sample]) -> Judge:
    """The mean of a few small networks."""
    asked = [each for each in samples if each.kind != "emergency"]
    cases = [(*each.shown(), each.kind == "ambiguous", each.weight) for each in asked]
    removable = [each for each in asked if each.right.any() and each.removable]
    cases += [(*each.shown(True), False, REMOVED_WEIGHT * each.weight) for each in removable]
    cases = [each for each in cases if len(each[0]) == len(cases[0][0])]
    width = max(each[0].shape[1] for each in cases)
    rows = [np.pad(each[0], ((0, 0), (0, width - each[0].shape[1]))) for each in cases]
    features = torch.tensor(np.array(rows), dtype=torch.float32)
    right, ambiguous, weights = (torch.tensor(np.array([c[at] for c in cases])) for at in (1, 2, 3))
    right = torch.cat([right, ~right.any(1, keepdim=True)], 1)
    # The first column is the constant, which takes up the shift afterwards.
    mean, spread = features.mean((0, 1)), features.std((0, 1)) + 0.05
    mean[0], spread[0] = 0, 1
    features = (features - mean) / spread
    first = (torch.randn(width, MEMBERS, 1 + HIDDEN) * 0.05).requires_grad_()
    output = (torch.randn(MEMBERS, HIDDEN) * 0.3).requires_grad_()
    groups = [{"params": [first], "weight_decay": DECAY}, {"params": [output], "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=STEPS)
    for chosen in torch.multinomial(weights, STEPS * BATCH, True).view(STEPS, BATCH):
        sums = torch.einsum("bcf,fmh->mbch", features[chosen], first)
        logits = sums[..., 0] + torch.einsum("mbch,mh->mbc", sums[..., 1:].tanh(), output)
        chances, wanted = functional.pad(logits, (0, 1)).log_softmax(2), right[chosen]
        any_right = chances.masked_fill(~wanted, -1e4).logsumexp(2)
        # Where the robot should ask back, every sensible entry deserves a share.
        each_right = (chances * wanted).sum(2) / wanted.sum(1)
        optimizer.zero_grad()
        torch.autograd.backward(-torch.where(ambiguous[chosen], each_right, any_right).mean())
        optimizer.step()
        schedule.step()
    raw = (first.detach() / spread[:, None, None]).numpy()
    raw[0] -= np.einsum("f,fmh->mh", mean.numpy(), raw)
    hidden, last = raw[..., 1:].reshape(width, -1), output.detach().numpy().ravel() / MEMBERS
    return Judge(raw[..., 0].mean(axis=1), hidden, last)


def held_out_chances(hospitals: list[list[Sample]]) -> list[tuple[Sample, np.ndarray]]:
    """Each hospital's, by a judge that was not fitted to it."""
    judged = []
    for fold in range(FOLDS):
        judge = fit_judge([s for at, h in enumerate(hospitals) if at % FOLDS != fold for s in h])
        held = (sample for hospital in hospitals[fold::FOLDS] for sample in hospital)
        judged += [(each, judge.probabilities(each.shown()[0])) for each in held]
    return judged


def fit_thresholds(judged: list[tuple[Sample, np.ndarray]]) -> Thresholds:
    def letting_through(share: float, values: np.ndarray) -> float:
        return float(np.quantile(values, 1 - share, method="higher")) + 1e-6

    def calm(source: str) -> np.ndarray:
        others = (each for each, _ in judged if each.source == source and each.kind != "emergency")
        return np.array([each.risk.danger for each in others])

    alarm = max(letting_through(FALSE_ALARMS, calm(source)) for source in ("typed", "heard"))
    alarm = min(alarm, HIGHEST_ALARM)
    typed = [(each, chances) for each, chances in judged if each.source == "typed"]
    best = np.array([chances.max() for _, chances in typed])
    wrong = np.array([not each.right[chances.argmax()] for each, chances in typed])
    kinds = np.array([each.kind for each, _ in typed])
    selected = np.array([e.risk.danger < alarm and e.risk.clinical < CLINICAL for e, _ in typed])
    answer = max(
        letting_through(WRONG_ENTRIES, best * wrong * selected),
        letting_through(NEAR_MISSES, (best * selected)[kinds == "near_miss"]),
    )
    in_talk = [(e, chances) for e, chances in judged if e.source == "talk" and e.talk is not None]
    errors = np.array([chances.max() * ~each.right[chances.argmax()] for each, chances in in_talk])
    follow_up = min(letting_through(WRONG_FOLLOW_UPS, errors), answer)
    very_question = max(letting_through(CLINICAL_ANSWERED, best[kinds == "clinical"]), answer, 0.95)
    return Thresholds(
        *(round(each, 4) for each in (alarm, CLINICAL, answer, follow_up, very_question))
    )


def calibrate(mishearing: Mishearing, folder: Path) -> None:
    models = Models(folder=folder)
    hospitals = [gather_samples(each, models, mishearing) for each in FITTING_HOSPITALS]
    np.savez(folder / "judge.npz", **fit_judge([s for h in hospitals for s in h])._asdict())
    thresholds = fit_thresholds(held_out_chances(hospitals))._asdict()
    (folder / "thresholds.json").write_text(json.dumps(thresholds, indent=1) + "\n")
