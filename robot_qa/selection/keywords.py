"""Paper 3's keywords: PageRank on the word graph, restarted and weighted by similarity."""

import json
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_qa.config import Provider
from robot_qa.selection.encoder import LONGEST_TEXT, Encoder, Encoding
from robot_qa.sessions import open_session
from robot_qa.text.normalize import matching_form, simplified
from robot_qa.text.words import segmenter

WINDOW = 3  # content words; nearer ones share an edge
LONGEST_PHRASE = 4  # words
CONTENT = ("n", "v", "a", "b", "j", "l", "i", "s", "x")  # jieba's tags; x is a new word


class Word(NamedTuple):
    text: str
    states: np.ndarray


class Keyword(NamedTuple):
    text: str
    weight: float
    vector: np.ndarray


class KeywordModel:
    def __init__(self, models: Path, provider: Provider = "cpu") -> None:
        self._pagerank = open_session(models / "keywords.onnx", provider, threads=1)
        self._segmenter = segmenter(models / "words.txt")
        fields = (models / "words.txt").read_text("utf-8").split()
        self._tags = dict(zip(fields[::3], fields[2::3], strict=True))
        self._phrase_weights = models / "keywords.json"

    def of_question(self, question: Encoding) -> list[Keyword]:
        """Its content words, the weightiest first."""
        texts = self._segmenter.lcut(question.text, HMM=False)
        return self._rank(_with_states(texts, texts, question.brief_states[1:-1]))

    def of_text(self, text: str, encoder: Encoder, count: int) -> list[str]:
        """Keywords as an author would give them, which are often several words long."""
        phrases, features = self.phrases(text, encoder)
        if not phrases:
            return []
        weights = json.loads(self._phrase_weights.read_bytes())
        return best_distinct(phrases, features @ weights, count)

    def phrases(self, text: str, encoder: Encoder) -> tuple[list[str], np.ndarray]:
        """Runs of content words, and what is known about each."""
        texts = self._segmenter.lcut(simplified(unicodedata.normalize("NFKC", text)))
        forms = [matching_form(each) for each in texts]
        form = "".join(forms)
        parts = (form[at : at + LONGEST_TEXT] for at in range(0, len(form) + 1, LONGEST_TEXT))
        states = np.concatenate([encoder.encode(part).brief_states[1:-1] for part in parts])
        ranks = {each.text: each.weight for each in self._rank(_with_states(texts, forms, states))}
        places: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for start in range(len(texts)):
            for end in range(start + 1, min(start + LONGEST_PHRASE, len(texts)) + 1):
                if texts[end - 1] not in ranks:
                    break
                if sum(map(len, texts[start:end])) > 1:
                    places[tuple(texts[start:end])].append(start)
        features = [self._describe(run, starts, texts, ranks) for run, starts in places.items()]
        return ["".join(run) for run in places], np.array(features)

    def _describe(
        self, run: tuple[str, ...], starts: list[int], texts: list[str], ranks: dict[str, float]
    ) -> list[float]:
        scores = np.log([ranks[word] * len(ranks) for word in run])
        rarity = [self._rarity(word) / 10 for word in run]
        before = [texts[at - 1] if at else "" for at in starts]
        after = ["".join(texts[at + len(run) : at + len(run) + 1]) for at in starts]
        length, repeats = sum(map(len, run)), np.log(len(starts))
        opening = not any(re.search("[。.?!]", word) for word in texts[: starts[0]])
        features = [scores.mean(), scores.min(), scores.max(), repeats, len(starts) == 1]
        features += [opening, np.log1p(starts[0]), repeats * (len(run) > 1), repeats * opening]
        features += [min(rarity), max(rarity), rarity[-1], run[0].isascii(), np.log(length)]
        features += [min(length, 8) == size for size in range(2, 8)]
        features += [len(run) == size for size in range(1, LONGEST_PHRASE)]
        # A whole term has varied neighbours, and they are seldom content words.
        for edge, neighbours in ((run[0], before), (run[-1], after)):
            features += [np.log(len(set(neighbours))), np.mean([n in ranks for n in neighbours])]
            features += [np.mean([n in ranks and len(n) == 1 for n in neighbours]), len(edge) == 1]
            tag = self._tags.get(edge, "x")
            features += [tag == "n", tag == "v", tag == "vn", tag[0] == "a", tag == "x"]
        return features

    def _rarity(self, word: str) -> float:
        return float(np.log(self._segmenter.total / (self._segmenter.FREQ.get(word) or 5)))

    def _rank(self, words: list[Word]) -> list[Keyword]:
        content = [
            word
            for word in words
            if len(word.states)
            and self._tags.get(word.text, "x").startswith(CONTENT)
            and re.search(r"[^\W\d]", word.text)
        ]
        if not content:
            return []
        nodes = {text: at for at, text in enumerate(dict.fromkeys(each.text for each in content))}
        order = np.array([nodes[word.text] for word in content])
        vectors = np.zeros((len(nodes), content[0].states.shape[1]), np.float32)
        np.add.at(vectors, order, [word.states.mean(axis=0) for word in content])
        links = np.eye(len(nodes), dtype=np.float32) * 1e-3  # so that a lone word has an edge
        for distance in range(1, WINDOW):
            np.add.at(links, (order[:-distance], order[distance:]), 1)
        # A short question has too few edges to tell its subject from its small talk; rarity can.
        rarity = np.array([self._rarity(text) ** 3 for text in nodes], np.float32)
        inputs = {"words": vectors, "links": links + links.T, "prior": rarity}
        scores, vectors = self._pagerank.run(None, inputs)
        keywords = map(Keyword, nodes, scores.tolist(), vectors)
        return sorted(keywords, key=lambda keyword: -keyword.weight)


def _with_states(texts: list[str], forms: list[str], states: np.ndarray) -> list[Word]:
    return list(map(Word, texts, np.split(states, np.cumsum([len(form) for form in forms]))))


def best_distinct(phrases: list[str], scores: np.ndarray, count: int) -> list[str]:
    """The best phrases, leaving out any that is part of a better one, or holds one."""
    chosen: list[str] = []
    for phrase in (phrases[at] for at in np.argsort(-scores)):
        if len(chosen) < count and not any(phrase in each or each in phrase for each in chosen):
            chosen.append(phrase)
    return chosen
