"""What each stage adds, and the learning curve, on the fitting hospitals."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from export import FITTING_HOSPITALS, MODELS, ROOT
from export.calibrate import fit_ranking, gather_samples
from export.fitting import fitting_top1
from export.lessons import Example, Lessons
from export.wording_model import Bags, train_vectors
from robot_qa.selection.selector import SCORES
from robot_qa.selection.vocabulary import Vocabulary

SHARES = (0.125, 0.25, 0.5, 1.0)
STAGES = {
    "Encoder (paper 1)": ("meaning",),
    "+ wording model and sound": ("wording", "sound"),
    "+ background (paper 1)": ("background",),
    "+ attention (paper 2)": ("attention",),
    "+ keywords and subject (paper 3)": ("keywords", "subject"),
}


def print_stages() -> None:
    """Each hospital is ranked with weights from the others."""
    hospitals = [gather_samples(hospital, MODELS) for hospital in FITTING_HOSPITALS]
    used: tuple[str, ...] = ()
    for stage, words in STAGES.items():
        used += tuple(name for name in SCORES if any(word in name for word in words))
        right: dict[bool, list[bool]] = {False: [], True: []}
        for held_out in hospitals:
            others = [
                each for hospital in hospitals if hospital is not held_out for each in hospital
            ]
            weights = fit_ranking(others, used)
            for each in (each.shown() for each in held_out if each.case.kind == "paraphrase"):
                right[each.spoken].append(each.right[(each.scores @ weights).argmax()])
        shares = (f"{np.mean(hits):.1%} ({sum(hits)}/{len(hits)})" for hits in right.values())
        print(f"| {stage} | {' | '.join(shares)} |", flush=True)


def wording_top1(bags: Bags, table: np.ndarray) -> float:
    def vectors(texts: list[str]) -> np.ndarray:
        rows = (bags.rows(Example(text)) for text in texts)
        sums = np.array([table[each].sum(axis=0) for each in rows])
        unit: np.ndarray = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)
        return unit

    return fitting_top1(vectors, answer_weight=0.6)


def plot_learning_curve(data: Path) -> None:
    """Of the wording model, which retrains in a minute where the encoder takes an hour."""
    lessons = Lessons(data)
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
    plot_learning_curve(parser.parse_args().data)
    print_stages()
