"""Paper 2's question-guided attention in PyTorch, with a token-by-token alignment beside it."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from robot_qa.selection.reranker import INPUTS

WIDTH, VIEWS = 96, 4
FAR = 1e4


class RerankerModel(nn.Module):
    def __init__(self, state_width: int) -> None:
        super().__init__()
        self.project = nn.Linear(state_width, WIDTH)
        self.w_am, self.w_qm = (
            nn.Linear(WIDTH, WIDTH // 2),
            nn.Linear(WIDTH, WIDTH // 2, bias=False),
        )
        self.w_ms = nn.Linear(WIDTH // 2, 1, bias=False)
        self.importance = nn.Linear(state_width, 2 * VIEWS)
        self.sameness = nn.Parameter(torch.tensor([0.1, 0.1]))
        self.blend = nn.Sequential(nn.Linear(1 + 4 * VIEWS, 32), nn.Tanh(), nn.Linear(32, 1))

    def forward(self, asked: Tensor, questions: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
        """Each candidate's log odds, and paper 2's cosine. `asked` has one row or one for each."""
        entries, split = torch.cat([questions, answers], 1), questions.shape[1]
        asked_pad, entry_pad = (FAR * (each[..., 2:3] - 1) for each in (asked, entries))
        h_q, h_a = self.project(asked[..., 3:]), self.project(entries[..., 3:])

        o_q = (h_q + asked_pad).amax(1)
        s_aq = self.w_ms(torch.tanh(self.w_am(h_a) + self.w_qm(o_q)[:, None])) + entry_pad
        o_a = (h_a * s_aq.softmax(1) + entry_pad).amax(1)
        cosine = (functional.normalize(o_q) * functional.normalize(o_a)).sum(1)

        # Pooling blurs a subject that is missing on one side. Each token's best match shows it.
        alike = functional.normalize(h_q, dim=2) @ functional.normalize(h_a, dim=2).transpose(1, 2)
        for column in range(2):  # the same character; the same syllable
            same = asked[:, :, None, column] == entries[:, None, :, column]
            alike = alike + self.sameness[column] * same.float()
        asked_views = (self.importance(asked[..., 3:])[..., :VIEWS] + asked_pad).softmax(1)
        staff_views = self.importance(questions[..., 3:])[..., VIEWS:] + entry_pad[:, :split]
        to_entry, to_asked = alike + entry_pad.transpose(1, 2), alike[:, :, :split] + asked_pad
        matches = [
            to_entry[:, :, :split].amax(2)[:, None] @ asked_views,
            to_entry[:, :, split:].amax(2)[:, None] @ asked_views,
            to_entry.amax(2)[:, None] @ asked_views,
            to_asked.amax(1)[:, None] @ staff_views.softmax(1),
        ]
        features = torch.cat([cosine[:, None], *(each[:, 0] for each in matches)], 1)
        return self.blend(4 * features - 2)[:, 0], cosine


def export_reranker(model: RerankerModel, path: Path) -> None:
    width = 3 + model.project.in_features
    example = (torch.ones(1, 5, width), torch.ones(2, 6, width), torch.ones(2, 7, width))
    axes = {name: {0: f"{name}_rows", 1: f"{name}_length"} for name in INPUTS}
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(
            model,
            example,
            path,
            input_names=list(INPUTS),
            output_names=["scores", "cosines"],
            dynamic_axes=axes | {"scores": {0: "candidates"}, "cosines": {0: "candidates"}},
            dynamo=False,
        )
