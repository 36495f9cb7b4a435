"""Makes the simulated patients, and ships the policy that serves them best."""

import random
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.figure import Figure

from export import FITTING_HOSPITALS, ROOT, WORK, read_lines
from export.lessons import Lessons
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.policy import by_rules
from robot_qa.policy.network import PolicyNetwork
from robot_qa.policy.simulator import Need, Patients, Phrasing, Score, trial
from robot_qa.policy.training import BATCH, improve, warm_up
from robot_qa.selection.models import Models
from robot_qa.selection.selector import Selector
from robot_qa.text.normalize import matching_form

SEEDS, ROUNDS, UPDATES = 5, 8, 50
KEPT = 5  # entries for each phrasing


def needs_of(hospital: Path, models: Models, lessons: Lessons) -> list[Need]:
    """A need is an entry with all its paraphrases, or a question that no entry answers."""
    selector = Selector(load_knowledge([hospital]), WORK / "cache", models)
    phrasings = defaultdict(list)
    for line in read_lines(hospital / "questions.jsonl"):
        if line["kind"] not in ("paraphrase", "near_miss", "off_topic"):
            continue
        form = matching_form(line["text"])
        for text in (form, lessons.mishearing.mishear(form, 0.2)):
            question = selector.read(text)
            selection, acts = selector.select(question), question.understood.act
            ids = [each.id for each in selection.evidence.entries[:KEPT]]
            phrasings[bool(line["expect"]), (*line["expect"], line["text"])[0]].append(
                Phrasing(
                    selector.places(ids),
                    selection.probabilities[:KEPT].round(3).tolist(),
                    [each in line["expect"] for each in ids],
                    round(acts["off_topic"] + acts["overheard"], 2),
                )
            )
    return [Need(answerable, each) for (answerable, _), each in phrasings.items()]


def make_patients(lessons: Lessons, folder: Path) -> Patients:
    models = Models(folder=folder)
    needs = [need for each in FITTING_HOSPITALS for need in needs_of(each, models, lessons)]
    patients = Patients(models.thresholds["answer"], needs)
    (folder / "patients.json").write_bytes(msgspec.json.encode(patients))
    return patients


def learning_run(patients: Patients, seed: int) -> tuple[list[PolicyNetwork], list[Score]]:
    """After the warm-up, and after each round of actor-critic."""
    networks, chance = [warm_up(patients, seed)], random.Random(seed)
    for _ in range(ROUNDS):
        networks.append(networks[-1].copy())
        improve(networks[-1], patients, chance, UPDATES)
    return networks, [trial(each, patients, seed) for each in networks]


def fit_policy(patients: Patients, folder: Path) -> None:
    runs = [learning_run(patients, seed) for seed in range(SEEDS)]
    curves = np.array([scores for _, scores in runs])
    rules = np.array([trial(by_rules, patients, seed) for seed in range(SEEDS)])
    table = {"Rules": rules, "Warmed up": curves[:, 0], "After actor-critic": curves[:, -1]}
    for name, scores in table.items():
        (success, turns, reward), spread = scores.mean(axis=0), scores.std(axis=0)
        print(f"| {name} | {success:.1%} ± {spread[0]:.1%} | {turns:.3f} | {reward:.2f} |")
    _plot(curves, rules.mean(axis=0))
    finalists = [networks[at] for networks, _ in runs for at in (0, -1)]
    finals = [trial(each, patients, SEEDS, 20_000) for each in finalists]
    best = max(range(len(finals)), key=lambda at: (finals[at].success, finals[at].reward))
    print(f"Shipped: seed {best // 2}, {[*table][1 + best % 2].lower()}, {finals[best]}")
    finalists[best].save(folder / "policy.npz")


def _plot(curves: np.ndarray, rules: np.ndarray) -> None:
    figure = Figure((9, 2.8), layout="constrained")
    talks = np.arange(ROUNDS + 1) * UPDATES * BATCH / 1000
    for at, title in enumerate(("Success", "Turns a talk", "Reward a talk")):
        axes = figure.add_subplot(1, 3, at + 1, title=title, xlabel="Thousands of talks")
        axes.plot(talks, curves[:, :, at].T, color="tab:blue", alpha=0.3)
        axes.plot(talks, curves[:, :, at].mean(axis=0), color="tab:blue", label="Actor-critic")
        axes.axhline(rules[at], color="black", linestyle=":", label="Rules")
    axes.legend()
    figure.savefig(ROOT.parent / "docs" / "policy-curve.png", dpi=100)
