import json

import numpy as np
import pytest
import torch

from export import ROOT, read_lines
from export.corpus import merged_concepts, read_concepts, read_utterances, spans
from export.encoder_graph import export_encoder
from export.encoder_model import EncoderModel, batch
from export.keyword_model import DAMPING
from export.reranker_model import RerankerModel, export_reranker
from export.understanding_model import JointModel, Labelled, export_joint
from robot_qa import RobotQAError
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.selection.reranker import INPUTS, Passage, stacked
from robot_qa.selection.vocabulary import Vocabulary
from robot_qa.sessions import open_session
from robot_qa.shipped import MODELS, sha256, verified_manifest

SHAPES = [[3], [122], [9, 40, 5], [17] * 8]
random = np.random.default_rng(0)


@pytest.mark.parametrize("lengths", SHAPES)
@torch.no_grad()
def test_the_onnx_encoder_matches_pytorch_at_any_length_and_batch_size(tmp_path, lengths):
    torch.manual_seed(0)
    model = EncoderModel(Vocabulary("x" * 50, ["x"] * 50), layers=2, width=128)
    model.attend.weight *= 20  # or attention would be flat, and a fault in it unseen
    export_encoder(model, np.eye(128, 8, dtype=np.float32), tmp_path / "encoder.onnx")
    tokens, counts = batch([random.integers(50, size=(length, 2)) for length in lengths])
    expected = model(tokens, counts)
    expected = expected._replace(spans=expected.spans.softmax(2))
    inputs = {"tokens": tokens.numpy(), "lengths": counts.numpy()}
    outputs = open_session(tmp_path / "encoder.onnx").run(expected._fields, inputs)
    for name, ours, theirs in zip(expected._fields, outputs, expected, strict=True):
        for row, length in enumerate(lengths):
            real = slice(length if name in ("states", "attention", "spans") else None)
            error = np.linalg.norm(ours[row, real] - theirs[row, real].numpy())
            assert error < 0.03 * theirs[row, real].norm(), name


@pytest.mark.parametrize("lengths", SHAPES)
@torch.no_grad()
def test_the_onnx_reranker_matches_pytorch_and_ignores_padding(tmp_path, lengths):
    def passage(length):
        return Passage(random.integers(9, size=(length, 2)), random.normal(size=(length, 16)))

    model = RerankerModel(16).eval()
    export_reranker(model, tmp_path / "reranker.onnx")
    asked = passage(11)
    questions, answers = ([passage(length + more) for length in lengths] for more in (0, 4))
    inputs = dict(zip(INPUTS, map(stacked, ([asked], questions, answers)), strict=True))
    scores = open_session(tmp_path / "reranker.onnx").run(None, inputs)[0]
    for score, *candidate in zip(scores, questions, answers, strict=True):
        alone, _ = model(*(torch.from_numpy(stacked([each])) for each in (asked, *candidate)))
        assert score == pytest.approx(alone.item(), abs=1e-4)


@pytest.mark.parametrize("length", [3, 17, 122])
@torch.no_grad()
def test_the_onnx_understanding_head_matches_pytorch(tmp_path, length):
    model = JointModel([50, 50], 16, {"domain": 4, "act": 9}, 5).eval()
    export_joint(model, 16, tmp_path / "head.onnx")
    row = Labelled(random.integers(50, size=(length, 2)), random.random((length, 16), np.float32))
    expected = model([row])
    inputs = {"tokens": row.tokens[None], "states": row.states[None]}
    outputs = open_session(tmp_path / "head.onnx").run(list(expected), inputs)
    for ours, logits in zip(outputs, expected.values(), strict=True):
        assert ours == pytest.approx(logits.softmax(-1).numpy(), abs=1e-5)


def test_the_shipped_pagerank_solves_the_papers_equation():
    words, links = random.random((7, 5), np.float32), random.random((7, 7), np.float32)
    inputs = {"words": words, "links": links, "prior": np.ones(7, np.float32)}
    scores = open_session(MODELS / "keywords.onnx").run(None, inputs)[0]
    similarity = words @ words.sum(0) / np.linalg.norm(words, axis=1)
    edges = links * (similarity + similarity[:, None])
    walked = scores @ (edges / edges.sum(1, keepdims=True))
    restart = similarity / similarity.sum()
    assert scores == pytest.approx((1 - DAMPING) * restart + DAMPING * walked, abs=1e-4)


def test_the_shipped_files_match_their_manifest_and_fit_in_a_wheel():
    for name, checksum in verified_manifest(MODELS).items():
        assert sha256(MODELS / name) == checksum, name
    sizes = [file.stat().st_size for file in MODELS.rglob("*")]
    assert max(sizes) < 70e6 and sum(sizes) < 180e6


def test_a_head_from_another_encoder_is_refused(tmp_path):
    manifest = {"sha256": {"encoder.onnx": "new"}, "fitted_to": {"reranker.onnx": "old"}}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(RobotQAError, match="reranker.onnx: fitted to another encoder"):
        verified_manifest(tmp_path)


def test_the_corpus_follows_its_schema():
    assert len(merged_concepts()) >= 1500
    assert sum(len(each.spoken) for each in [*read_concepts(), *read_utterances()]) >= 25_000
    assert spans("去[B超室]，{咋走}") == ("去b超室咋走", [0, 1, 1, 1, 2, 2])


@pytest.mark.parametrize("hospital", sorted((ROOT / "hospitals").iterdir()), ids=lambda p: p.name)
def test_a_test_hospital_expects_only_its_own_entries(hospital):
    talks = [talk for file in hospital.glob("*dialogs.jsonl") for talk in read_lines(file)]
    lines = [*read_lines(hospital / "questions.jsonl"), *(t for k in talks for t in k["turns"])]
    expected = {each for line in lines for each in line["expect"]}
    assert expected <= {entry.id for entry in load_knowledge([hospital]).answers()}
