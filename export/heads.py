"""Freezes a trained encoder, and fits again everything that depends on it."""

import argparse
import json
import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from export import MODELS, WORK
from export.calibrate import calibrate
from export.encoder_graph import export_encoder
from export.encoder_model import EncoderModel, batch
from export.fit_respelling import fit_respelling
from export.keyword_model import export_pagerank, fit_phrase_weights, write_dictionary
from export.lessons import Lessons
from export.train_encoder import CHECKPOINT
from export.train_heads import fit_ending, fit_safety
from export.train_policy import fit_policy, make_patients
from export.train_reranker import fit_reranker
from export.train_understanding import fit_understanding
from export.wording_model import fit_wording
from robot_qa.selection.vocabulary import Vocabulary
from robot_qa.shipped import sha256

BRIEF_WIDTH = 192
FITTED = {
    "reranker": ["reranker.onnx"],
    "keywords": ["keywords.json"],
    "safety": ["safety.onnx"],
    "understanding": ["understanding.onnx"],
    "ending": ["ending.onnx"],
    "calibration": ["judge.npz", "thresholds.json"],
    "policy": ["patients.json", "policy.npz"],
}


@torch.no_grad()
def freeze_encoder(lessons: Lessons, models: Path) -> None:
    shutil.copyfile(WORK / "vocabulary.json", models / "vocabulary.json")
    vocabulary = Vocabulary.load(models / "vocabulary.json")
    model = EncoderModel(vocabulary)
    model.load_state_dict(torch.load(CHECKPOINT)["model"])
    tokens, lengths = batch(
        [vocabulary.tokens(t) for t in lessons.chance.sample(lessons.texts, 600)]
    )
    states = model.forward(tokens, lengths).states[torch.arange(tokens.shape[1]) < lengths[:, None]]
    components = np.linalg.eigh(np.cov(states.numpy().T))[1][:, ::-1][:, :BRIEF_WIDTH]
    export_encoder(model, components.astype(np.float32), models / "encoder.onnx")


def write_manifest(models: Path, step: str) -> None:
    file = models / "manifest.json"
    fitted_to = json.loads(file.read_bytes())["fitted_to"] if file.exists() else {}
    fitted_to |= dict.fromkeys(FITTED.get(step, []), sha256(models / "encoder.onnx"))
    files = sorted(p for p in models.iterdir() if p.is_file() and p != file and p.suffix != ".md")
    manifest = {"version": 1, "sha256": {p.name: sha256(p) for p in files}, "fitted_to": fitted_to}
    file.write_text(json.dumps(manifest, indent=1) + "\n")


def main() -> None:
    def keywords() -> None:
        write_dictionary(" ".join(lessons.texts), MODELS / "words.txt")
        export_pagerank(MODELS / "keywords.onnx")
        fit_phrase_weights(options.data, MODELS)

    steps: dict[str, Callable[[], None]] = {
        "encoder": lambda: freeze_encoder(lessons, MODELS),
        "respelling": lambda: fit_respelling(options.data, MODELS),
        "wording": lambda: fit_wording(lessons, MODELS),
        "keywords": keywords,
        "reranker": lambda: fit_reranker(lessons, MODELS),
        "safety": lambda: fit_safety(lessons, MODELS),
        "understanding": lambda: fit_understanding(lessons, MODELS),
        "ending": lambda: fit_ending(lessons, MODELS),
        "calibration": lambda: calibrate(lessons.mishearing, MODELS),
        "policy": lambda: fit_policy(make_patients(lessons, MODELS), MODELS),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps)[1:])
    options = parser.parse_args()
    lessons = Lessons(options.data)
    for name in options.steps:
        print(f"Making the {name}", flush=True)
        torch.manual_seed(0)
        lessons.chance.seed(0)
        if name == "calibration":  # From here on they run the selector, which refuses stale files.
            for later in ("calibration", "policy"):
                write_manifest(MODELS, later)
        steps[name]()
        write_manifest(MODELS, name)


if __name__ == "__main__":
    main()
