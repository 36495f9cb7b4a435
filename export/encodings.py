"""The frozen encoder's readings of training text, kept on disk, since they are slow to make."""

import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from export import WORK
from robot_qa.selection.encoder import Encoder, Encoding


def encode_all(texts: Sequence[str], models: Path) -> list[Encoding]:
    """Without the full states, which no shipped head reads."""
    encoder = Encoder(models)
    file = WORK / f"encodings-{encoder.checksum[:16]}.pickle"
    known: dict[str, Encoding] = pickle.loads(file.read_bytes()) if file.exists() else {}
    if missing := [text for text in dict.fromkeys(texts) if text not in known]:
        for text in tqdm(missing, mininterval=20):
            known[text] = encoder.encode(text)._replace(states=np.zeros(0))
        WORK.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps(known))
    return [known[text] for text in texts]
