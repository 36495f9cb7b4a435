"""Trains the reranker on the frozen encoder's states."""

from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from export.lessons import Example, Lessons
from export.reranker_model import RerankerModel, export_reranker
from robot_qa.selection.encoder import Encoder
from robot_qa.selection.reranker import Passage, stacked

PHRASINGS = 6  # of each concept
RIVALS, NEAREST = 5, 24
QUESTIONS, STEPS = 24, 1800
MARGIN = 0.1
REMOVED_SHARE = 0.25


def fit_reranker(lessons: Lessons, models: Path) -> None:
    encoder, chance = Encoder(models), lessons.chance

    def passage(example: Example) -> Passage:
        encoding = encoder.encode(example.text)
        return Passage(encoding.tokens, encoding.brief_states)

    spoken, written, answers = [], [], []
    for concept in tqdm(range(len(lessons.spoken)), "Encoding the corpus", mininterval=20):
        said = chance.sample(lessons.spoken[concept], PHRASINGS)
        # By now most mishearings have been respelled, so only half as many are left in.
        spoken.append([passage(chance.choice([each, lessons.misheard(each)])) for each in said])
        written.append([passage(each) for each in lessons.written[concept][:2]])
        answers.append(passage(lessons.answers[concept][0]))

    model = RerankerModel(answers[0].states.shape[1])
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=STEPS)
    for _ in tqdm(range(STEPS), "Training the reranker", mininterval=20):
        concepts = chance.sample(range(len(spoken)), QUESTIONS)
        # A concept's nearest neighbours stand for the paper's negatives of the same category.
        groups = np.array(
            [
                [at, *chance.sample(lessons.neighbours[at, :NEAREST].tolist(), RIVALS)]
                for at in concepts
            ]
        ).ravel()
        asked = stacked([chance.choice(spoken[at]) for at in concepts]).repeat(1 + RIVALS, axis=0)
        questions = stacked([chance.choice(written[at]) for at in groups])
        inputs = map(torch.from_numpy, (asked, questions, stacked([answers[at] for at in groups])))
        scores, cosines = (each.view(QUESTIONS, -1) for each in model.forward(*inputs))
        hinge = functional.relu(MARGIN - cosines[:, :1] + cosines[:, 1:]).mean()
        # The last choice is "none of them", which is right where the entry has been removed.
        removed = torch.rand(QUESTIONS) < REMOVED_SHARE
        choices = functional.pad(scores, (0, 1))
        choices[:, 0] -= 1e4 * removed
        loss = functional.cross_entropy(choices, removed * (1 + RIVALS)) + 3 * hinge
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
    export_reranker(model.eval(), models / "reranker.onnx")
