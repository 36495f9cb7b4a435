"""The understanding head beside paper 4's own classifiers. No weights from here are shipped."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gensim.models import Word2Vec
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from export import MODELS, ROOT, read_lines
from export.entities import Clause, entities, lexicon, matches, read_clauses, viterbi
from export.lessons import Example, Lessons
from export.understanding_model import JointModel, Labelled, predict, train
from robot_qa.evaluation import as_share
from robot_qa.selection.encoder import ACTS, Encoder
from robot_qa.selection.understanding import UnderstandingHead, likeliest
from robot_qa.selection.vocabulary import RESERVED
from robot_qa.text.normalize import matching_form
from robot_qa.text.words import segmenter


@cache
def encoder() -> Encoder:
    return Encoder(MODELS)


def row_of(form: str, **classes: int) -> Labelled:
    reading = encoder().encode(form)
    return Labelled(reading.tokens, reading.states.astype(np.float16), classes)


def trained(rows: Sequence[Labelled], epochs: int, size: int, **classes: int) -> JointModel:
    vocabulary, columns = encoder().vocabulary, rows[0].tokens.shape[1]
    largest = max(len(vocabulary.characters) + RESERVED, *(row.tokens.max() + 2 for row in rows))
    counts = [largest, *[len(vocabulary.sounds) + RESERVED] * (columns - 1)]
    slots = classes.pop("slots", 1)
    model = JointModel(counts, rows[0].states.shape[1], classes, slots)
    train(model, rows, epochs, size)
    return model


def naive_bayes(texts: Iterable[str], labels: Any, asked: Iterable[str]) -> np.ndarray:
    counts = CountVectorizer(analyzer="char", ngram_range=(1, 2), binary=True)
    model = make_pipeline(counts, MultinomialNB(alpha=0.3)).fit(texts, labels)
    logs: np.ndarray = model.predict_log_proba(asked)
    return logs


def report(task: str, labels: Any, head: np.ndarray, bayes: np.ndarray) -> None:
    """Each has log chances, a row for each label."""
    methods = {"head": head, "naive Bayes": bayes}
    shares = (
        f"{n} {as_share((m.argmax(1) == labels).sum(), len(labels))}" for n, m in methods.items()
    )
    print(f"{task}: {'; '.join(shares)}", flush=True)


def _classified(file: Path, key: str, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
    lines = read_lines(file)
    names += sorted({line[key] for line in lines} - {*names})
    forms = np.array([matching_form(line["text"]) for line in lines])
    return forms, np.array([names.index(line[key]) for line in lines])


def domains(data: Path) -> None:
    names: list[str] = []
    forms, labels = _classified(data / "zh" / "aidir" / "all.jsonl", "domain", names)
    rows = [row_of(str(form), domain=label) for form, label in zip(forms, labels, strict=True)]
    head, bayes = np.zeros((2, len(rows), len(names)))
    for fit, held in StratifiedKFold(5, shuffle=True, random_state=0).split(forms, labels):
        model = trained([rows[at] for at in fit], 4, 8, domain=len(names))
        head[held] = predict(model, [rows[at] for at in held], "domain")
        bayes[held] = naive_bayes(forms[fit], labels[fit], forms[held])
    report("Domain, AidIR, five folds", labels, head, bayes)


def intents(data: Path) -> None:
    names: list[str] = []
    (forms, labels), (asked, right) = (
        _classified(data / "zh" / "kuake_qic" / f"{part}.jsonl", "label", names)
        for part in ("train", "dev")
    )
    rows = [row_of(str(form), intent=label) for form, label in zip(forms, labels, strict=True)]
    held = [row_of(str(form)) for form in asked]
    # One head's accuracy moves by half a point with its random start.
    heads = (trained(rows, 5, 32, intent=len(names)) for _ in range(3))
    head = np.mean([predict(model, held, "intent") for model in heads], axis=0)
    report("Intent, KUAKE-QIC dev", right, head, naive_bayes(forms, labels, asked))


def slots(data: Path) -> None:
    """Beside the encoder, the head sees matches of the training entities and of a word list."""
    fit, test = (read_clauses(data, part) for part in ("train", "test"))
    names = sorted({label for each in fit for label in each.labels})
    words = read_lines(data / "zh" / "thuocl_medical" / "all.jsonl")
    listed = {matching_form(line["word"]): "" for line in words}
    # A training text is matched against other texts' entities, as a test text will be.
    others = [lexicon([each for each in fit if each.text % 10 != fold]) for fold in range(10)]

    def row(clause: Clause, known: dict[str, str]) -> Labelled:
        plain = row_of(clause.form)
        matched = (matches(clause.form, each, names) for each in (known, listed))
        return plain._replace(tokens=np.column_stack([plain.tokens, *matched]))

    rows = [
        row(each, others[each.text % 10])._replace(
            slots=[*map(names.index, ["O", *each.labels, "O"])]
        )
        for each in fit
    ]
    model, known = trained(rows, 6, 32, slots=len(names)), lexicon(fit)
    logs = predict(model, [row(each, known) for each in test], "slots")
    found = [entities(viterbi(each[1:-1], names)) for each in logs]
    wanted = [entities(each.labels) for each in test]
    right = sum(len(ours & theirs) for ours, theirs in zip(found, wanted, strict=True))
    print(f"Slots, cMedQANER test: F1 {2 * right / sum(map(len, found + wanted)):.1%}", flush=True)


def acts(data: Path) -> None:
    """The paper's LSTM reads skip-gram vectors of words, with each subject as one token."""
    lessons, lines = Lessons(data), read_lines(ROOT / "hospitals" / "sealed" / "acts.jsonl")
    said, head = lessons.classified(), UnderstandingHead(MODELS)
    readings = [encoder().encode(matching_form(line["text"])) for line in lines]
    understood = [head.read(each.text, each.tokens, each.brief_states) for each in readings]
    asked = [
        Example(r.text, tags=[c in u.subject for c in r.text])
        for r, u in zip(readings, understood, strict=True)
    ]
    sentences = [*map(_words, [*said, *asked])]
    vectors = Word2Vec(sentences[: len(said)], vector_size=64, sg=1, min_count=2, workers=1).wv
    table = np.vstack([vectors.vectors, np.zeros(64, np.float32)])
    numbers = (np.array([vectors.key_to_index.get(w, len(vectors)) for w in s]) for s in sentences)
    rows = [
        Labelled(each[:, None], table[each], {"act": example.act})
        for each, example in zip(numbers, [*said, *asked], strict=True)
    ]
    lstm = predict(trained(rows[: len(said)], 4, 64, act=len(ACTS)), rows[len(said) :], "act")
    bayes = naive_bayes([e.text for e in said], [e.act for e in said], [e.text for e in asked])
    guesses = {
        "head": [likeliest(each.act) for each in understood],
        "LSTM": [ACTS[each.argmax()] for each in lstm],
        "naive Bayes": [ACTS[each.argmax()] for each in bayes],
    }
    for name, guessed in guesses.items():
        right = sum(ours == line["act"] for ours, line in zip(guessed, lines, strict=True))
        print(f"Dialog act, held out: {name} {as_share(right, len(lines))}", flush=True)


def _words(said: Example) -> list[str]:
    marked = zip(said.text, said.tags or [0] * len(said.text), strict=True)
    runs = groupby(marked, lambda each: each[1] == 1)
    parts = (
        ["SUBJECT"] if named else segmenter().lcut("".join(c for c, _ in run))
        for named, run in runs
    )
    return [*chain(*parts)] or [""]


if __name__ == "__main__":
    tasks: dict[str, Callable[[Path], None]] = {
        f.__name__: f for f in (domains, intents, slots, acts)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    options = parser.parse_args()
    for task in options.tasks:
        torch.manual_seed(0)
        tasks[task](options.data)
