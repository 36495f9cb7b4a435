"""Fits the blend of the stages' scores, and the thresholds, on the fitting hospitals."""

import json
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch.nn import functional

from export import FITTING_HOSPITALS, WORK, read_lines
from export.fitting import minimise
from robot_qa.config import SafetySettings
from robot_qa.dialog.policy import Thresholds
from robot_qa.dialog.safety import Risk, SafetyCheck
from robot_qa.evaluation import Case
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.selection.models import Models
from robot_qa.selection.selector import CANDIDATES, SCORES, Question, Selector, fit_features, weigh

# Inside the product's promises, since a hospital that nothing was fitted to does a little worse.
WRONG_ENTRIES, NEAR_MISSES, FALSE_ALARMS, CLINICAL_ANSWERED = 0.015, 0.07, 0.007, 0.03
ROUTINE_REFUSED = 0.01  # paraphrases that are taken for clinical questions
CHOICE = 0.06
REMOVED_WEIGHT = 0.15


class Sample(NamedTuple):
    case: Case
    spoken: bool
    question: Question
    risk: Risk
    scores: np.ndarray
    right: np.ndarray
    """For each candidate. There are a few more than the robot uses, so that some can be removed."""

    def shown(self, remove_right: bool = False) -> "Sample":
        kept = np.flatnonzero(~(self.right & remove_right))[:CANDIDATES]
        return self._replace(scores=self.scores[kept], right=self.right[kept])


def gather_samples(hospital: Path, models: Path) -> list[Sample]:
    selector = Selector(load_knowledge([hospital]), WORK / "cache", Models(folder=models))
    safety = SafetyCheck(selector, SafetySettings())
    files = [hospital / f"{name}.jsonl" for name in ("questions", "plain", "heard")]
    samples = []
    for line in (line for file in files if file.exists() for line in read_lines(file)):
        case, question = msgspec.convert(line, Case), selector.read(line.get("heard", line["text"]))
        evidence = selector.gather(question, CANDIDATES + 5)
        right = np.array([entry.id in case.expect for entry in evidence.entries])
        risk = safety.assess(question)
        samples.append(Sample(case, "heard" in line, question, risk, evidence.scores, right))
    return samples


def fit_ranking(samples: list[Sample], used: tuple[str, ...] = SCORES) -> list[float]:
    answerable = [shown for each in samples if (shown := each.shown()).right.any()]
    scores = torch.tensor(np.array([each.scores for each in answerable]))
    scores *= torch.tensor([name in used for name in SCORES])
    wrong = ~torch.tensor(np.array([each.right for each in answerable]))

    def loss(weights: torch.Tensor) -> torch.Tensor:
        chances = (scores @ weights).log_softmax(1).masked_fill(wrong, -1e4)
        return -chances.logsumexp(1).mean() + 1e-4 * weights.square().sum()

    return minimise(loss, len(SCORES))


def fit_fits(samples: list[Sample], ranking: list[float]) -> list[float]:
    """Real near misses are few, so each paraphrase counts again, lightly, without its entry."""
    asked = [each for each in samples if each.case.kind != "emergency"]
    cases = [(each.shown(), 1.0) for each in asked]
    cases += [(each.shown(True), REMOVED_WEIGHT) for each in asked if each.case.expect]
    rows = [fit_features(each.question, each.scores, each.scores @ ranking) for each, _ in cases]
    features, counts = torch.tensor(np.array(rows)), torch.tensor([count for _, count in cases])
    labels = torch.tensor([each.right.any() for each, _ in cases], dtype=torch.float64)

    def loss(weights: torch.Tensor) -> torch.Tensor:
        fit = functional.binary_cross_entropy_with_logits(features @ weights, labels, counts)
        return fit + 2e-4 * weights[:-1].square().sum()

    return minimise(loss, features.shape[1])


def fit_thresholds(samples: list[Sample], weights: dict[str, list[float]]) -> Thresholds:
    typed = [each.shown() for each in samples if not each.spoken]
    chances = [weigh(each.question, each.scores, weights) for each in typed]
    best = np.array([each.max() for each in chances])
    wrong = np.array([not each.right[p.argmax()] for each, p in zip(typed, chances, strict=True)])
    kinds = np.array([each.case.kind for each in typed])
    danger, clinical = np.array([(each.risk.danger, each.risk.clinical) for each in typed]).T

    def letting_through(share: float, values: np.ndarray) -> float:
        return float(np.quantile(values, 1 - share, method="higher")) + 1e-6

    alarm = min(letting_through(FALSE_ALARMS, danger[kinds != "emergency"]), 0.5)
    medical = max(letting_through(ROUTINE_REFUSED, clinical[kinds == "paraphrase"]), 0.3)
    selected = (danger < alarm) & (clinical < medical)
    answer = max(
        letting_through(WRONG_ENTRIES, best * wrong * selected),
        letting_through(NEAR_MISSES, (best * selected)[kinds == "near_miss"]),
    )
    very_question = max(letting_through(CLINICAL_ANSWERED, best[kinds == "clinical"]), answer, 0.95)
    return Thresholds(*(round(each, 4) for each in (alarm, medical, answer, very_question, CHOICE)))


def calibrate(models: Path) -> None:
    file = models / "calibration.json"
    file.write_text("{}")  # Gathering scores needs none of it.
    samples = [each for hospital in FITTING_HOSPITALS for each in gather_samples(hospital, models)]
    ranking = fit_ranking(samples)
    weights = {"ranking": ranking, "fits": fit_fits(samples, ranking)}
    thresholds = fit_thresholds(samples, weights)._asdict()
    file.write_text(json.dumps(weights | {"thresholds": thresholds}, indent=1) + "\n")
