"""The shipped models, loaded once for every version of the knowledge."""

import json
from pathlib import Path

import numpy as np

from robot_qa.config import Provider
from robot_qa.selection.encoder import Encoder, Encoding, WordingModel
from robot_qa.selection.judge import Judge
from robot_qa.selection.keywords import KeywordModel
from robot_qa.selection.reranker import Reranker
from robot_qa.selection.understanding import UnderstandingHead
from robot_qa.sessions import open_session
from robot_qa.shipped import MODELS


class Head:
    """A small classifier on the frozen encoder."""

    def __init__(self, graph: Path, provider: Provider) -> None:
        self._session = open_session(graph, provider, threads=1)

    def logits(self, reading: Encoding) -> np.ndarray:
        logits: np.ndarray = self._session.run(None, {"features": head_input(reading)})[0]
        return logits


def head_input(reading: Encoding) -> np.ndarray:
    states = reading.brief_states
    ending = states[-2:].ravel()
    return np.concatenate([reading.vector, states.max(axis=0), ending, reading.safety, reading.act])


class Models:
    def __init__(self, provider: Provider = "cpu", folder: Path = MODELS) -> None:
        self.folder = folder
        self.encoder, self.wording = Encoder(folder, provider), WordingModel(folder)
        self.reranker, self.keywords = Reranker(folder, provider), KeywordModel(folder, provider)
        self.safety = Head(folder / "safety.onnx", provider)
        self.understanding = UnderstandingHead(folder, provider)
        self.ending = Head(folder / "ending.onnx", provider)
        self.judge = Judge.load(folder)
        self.thresholds: dict[str, float] = json.loads((folder / "thresholds.json").read_bytes())
