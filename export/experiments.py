"""What each stage adds, and the learning curve, on the fitting hospitals."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from export import FITTING_HOSPITALS, MODELS, ROOT
from export.calibrate import held_out_chances
from export.fitting import fitting_top1
from export.lessons import Example, Lessons
from export.samples import Sample, gather_samples
from export.wording_model import Bags, train_vectors
from robot_qa.evaluation import as_share
from robot_qa.selection.models import Models
from robot_qa.selection.selector import SCORES
from robot_qa.selection.vocabulary import Vocabulary

SHARES = (0.125, 0.25, 0.5, 1.0)
STAGES = {
    "Encoder (paper 1)": ("question meaning", "answer meaning"),
    "+ wording model and sound": ("question", "answer"),
    "+ background (paper 1)": ("background",),
    "+ attention (paper 2)": ("attention",),
    "+ keywords and subject (paper 3)": ("keywords", "subject"),
    "+ intent and slots (paper 4)": ("intent", "slot"),
}


def print_stages(lessons: Lessons) -> None:
    """Each hospital is ranked by a judge that was fitted to others."""
    models = Models()
    hospitals = [gather_samples(each, models, lessons.mishearing) for each in FITTING_HOSPITALS]
    hospitals = [[each for each in samples if each.talk is None] for samples in hospitals]
    used = np.zeros(len(SCORES), bool)

    def masked(sample: Sample) -> Sample:
        scores = sample.evidence.scores * used
        return sample._replace(evidence=sample.evidence._replace(scores=scores))

    for stage, starts in STAGES.items():
        used |= [name.startswith(starts) for name in SCORES]
        right: dict[str, list[bool]] = defaultdict(list)
        for each, chances in held_out_chances([[*map(masked, samples)] for samples in hospitals]):
            right[each.source] += [each.right[chances.argmax()]] * (each.kind == "paraphrase")
        shares = (as_share(sum(right[each]), len(right[each])) for each in ("typed", "heard"))
        print(f"| {stage} | {' | '.join(shares)} |", flush=True)


def wording_top1(bags: Bags, table: np.ndarray) -> float:
    def vectors(texts: list[str]) -> np.ndarray:
        rows = (bags.rows(Example(text)) for text in texts)
        sums = np.array([table[each].sum(axis=0) for each in rows])
        unit: np.ndarray = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)
        return unit

    return fitting_top1(vectors, answer_weight=0.6)


def plot_learning_curve(lessons: Lessons) -> None:
    """Of the wording model, which retrains in a minute where the encoder takes an hour."""
    bags = Bags(lessons, Vocabulary.load(MODELS / "vocabulary.json"))
    sizes = [round(share * sum(map(len, lessons.spoken))) for share in SHARES]
    top1 = [100 * wording_top1(bags, train_vectors(lessons, bags, share)) for share in SHARES]
    print(
        *(f"{size} phrasings: {each:.1f}%" for size, each in zip(sizes, top1, strict=True)),
        sep="\n",
    )
    figure = Figure((5, 3), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Spoken phrasings", ylabel="Top-1, %")
    axes.plot(sizes, top1, marker="o")
    axes.set_title("Wording model alone, on the fitting hospitals")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.grid()
    figure.savefig(ROOT.parent / "docs" / "learning-curve.png", dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    corpus = Lessons(parser.parse_args().data)
    plot_learning_curve(corpus)
    print_stages(corpus)
