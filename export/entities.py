"""cMedQANER's entities as BIO labels, and back again."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from export import read_lines
from robot_qa.selection.encoder import LONGEST_TEXT
from robot_qa.text.normalize import matching_form

LONGEST_ENTITY = 12  # characters


class Clause(NamedTuple):
    text: int
    """The number of the text that it is from."""
    form: str
    labels: list[str]


def read_clauses(data: Path, part: str) -> list[Clause]:
    lines = read_lines(data / "zh" / "cmedqaner" / f"{part}.jsonl")
    return [Clause(at, *each) for at, line in enumerate(lines) for each in _clauses(line)]


def _clauses(line: dict[str, Any]) -> list[tuple[str, list[str]]]:
    """Matching forms with BIO labels. The encoder reads no punctuation, so text is cut there."""
    labels = ["O"] * len(line["text"])
    for each in line["entities"]:
        inside = range(each["start"], each["end"])
        labels[inside.start : inside.stop] = ["IB"[at == inside[0]] + each["type"] for at in inside]
    marked = "".join(
        c if n != "O" or matching_form(c) else " "
        for c, n in zip(line["text"], labels, strict=True)
    )
    return [
        ("".join((matching_form(c) or "x")[0] for c in found[0]), labels[slice(*found.span())])
        for found in re.finditer(rf"[^ ]{{1,{LONGEST_TEXT}}}", marked)
    ]


def entities(labels: Sequence[str]) -> set[tuple[int, int, str]]:
    found: list[tuple[int, int, str]] = []
    for at, label in enumerate(labels):
        if label[0] == "I" and found and found[-1][1:] == (at, label[1:]):
            found[-1] = found[-1][0], at + 1, label[1:]
        elif label != "O":
            found.append((at, at + 1, label[1:]))
    return set(found)


def viterbi(logs: np.ndarray, names: list[str]) -> list[str]:
    """The likeliest labels in which an inside follows only its own type."""
    steps = np.array([[0 if b[0] != "I" or a[1:] == b[1:] else -1e4 for b in names] for a in names])
    scores, paths = steps[names.index("O")] + logs[0], [[name] for name in names]
    for row in logs[1:]:
        before = (scores[:, None] + steps).argmax(axis=0)
        scores = (scores[:, None] + steps).max(axis=0) + row
        paths = [[*paths[at], name] for at, name in zip(before, names, strict=True)]
    return paths[int(scores.argmax())]


def lexicon(clauses: Sequence[Clause]) -> dict[str, str]:
    """Each entity's commonest type."""
    types: dict[str, Counter[str]] = defaultdict(Counter)
    for clause in clauses:
        for start, end, kind in entities(clause.labels):
            types[clause.form[start:end]][kind] += 1
    return {word: counts.most_common(1)[0][0] for word, counts in types.items()}


def matches(form: str, known: dict[str, str], names: list[str]) -> list[int]:
    """For each token, the type of the longest known word over it, and whether it is at an edge."""
    marks: list[int] = []
    types = sorted({name[1:] for name in names})
    while rest := form[len(marks) :][:LONGEST_ENTITY]:
        size = next((size for size in range(len(rest), 0, -1) if rest[:size] in known), 0)
        edges = ((at == 0) + 2 * (at == size - 1) for at in range(size))
        marks += [1 + 4 * types.index(known[rest[:size]]) + edge for edge in edges] or [0]
    return [0, *marks, 0]
