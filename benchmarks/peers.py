"""What a team would build from stock parts. Each gives the best document for every query."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from rank_bm25 import BM25Okapi
from sklearn.feature_extraction.text import TfidfVectorizer
from transformers import AutoModel, AutoTokenizer

from robot_qa.text.words import segmenter

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def bm25(queries: Sequence[str], documents: Sequence[str]) -> list[int]:
    index = BM25Okapi([segmenter().lcut(text) for text in documents])
    return [int(index.get_scores(segmenter().lcut(text)).argmax()) for text in queries]


@cache
def _minilm() -> tuple[Any, Any]:
    return AutoTokenizer.from_pretrained(MINILM), AutoModel.from_pretrained(MINILM)


@torch.no_grad()
def embed(texts: Sequence[str]) -> np.ndarray:
    tokenizer, model = _minilm()
    vectors = []
    for at in range(0, len(texts), 16):
        inputs = tokenizer(list(texts[at : at + 16]), padding=True, return_tensors="pt")
        states = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        vectors.append(torch.nn.functional.normalize(states.sum(1)))
    return torch.cat(vectors).numpy()


def stock_blend(queries: Sequence[str], documents: Sequence[str]) -> list[int]:
    """MiniLM's cosine, and that of character n-grams, in equal parts."""
    grams = TfidfVectorizer(analyzer="char", ngram_range=(1, 2), sublinear_tf=True).fit(documents)
    lexical = (grams.transform(queries) @ grams.transform(documents).T).toarray()
    best: list[int] = (embed(queries) @ embed(documents).T + lexical).argmax(axis=1).tolist()
    return best


PEERS = {"BM25": bm25, "MiniLM blend": stock_blend}
