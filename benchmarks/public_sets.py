"""Real patients' questions (CHIP-STS), and authors' keywords (CSL)."""

from collections.abc import Callable
from pathlib import Path

import jieba.analyse

from benchmarks import CONFIG, data_folder, print_table
from benchmarks.peers import PEERS
from export import read_lines
from export.keyword_model import FITTED_ABSTRACTS, abstract_text
from robot_qa import Robot
from robot_qa.evaluation import as_share
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.selection.models import Models
from robot_qa.selection.selector import Selector

KEYWORDS = 3


def paired_questions(data: Path) -> None:
    pairs = [line for line in read_lines(data / "zh" / "chip_sts" / "dev.jsonl") if line["label"]]
    documents, queries = sorted({pair["b"] for pair in pairs}), [pair["a"] for pair in pairs]
    found = {
        name: [documents[at] for at in peer(queries, documents)] for name, peer in PEERS.items()
    }
    knowledge = Knowledge([Entry(text, text, text) for text in documents])
    selector = Selector(knowledge, CONFIG.cache, Models())
    found["robot-qa"] = [selector.select(selector.read(q)).evidence.entries[0].id for q in queries]
    right = {(pair["a"], pair["b"]) for pair in pairs}
    rows = [
        [name, as_share(sum(pair in right for pair in zip(queries, best, strict=True)), len(pairs))]
        for name, best in found.items()
    ]
    print_table([f"CHIP-STS, among {len(documents)}", "Top-1"], rows)


def keywords(data: Path) -> None:
    lines = read_lines(data / "zh" / "csl" / "dev.jsonl")[FITTED_ABSTRACTS:]

    def f1(extract: Callable[[str, int], list[str]]) -> str:
        found = [extract(abstract_text(line), KEYWORDS) for line in lines]
        wanted = [set(line["keywords"]) for line in lines]
        right = sum(len(each.intersection(ours)) for each, ours in zip(wanted, found, strict=True))
        return f"{2 * right / (sum(map(len, found)) + sum(map(len, wanted))):.3f}"

    methods = {
        "jieba TF-IDF": jieba.analyse.extract_tags,
        "robot-qa": Robot(config=CONFIG).keywords,
    }
    rows = [[name, f1(extract)] for name, extract in methods.items()]
    print_table([f"CSL, {len(lines)} abstracts", f"F1 at {KEYWORDS}"], rows)


if __name__ == "__main__":
    paired_questions(data_folder())
    keywords(data_folder())
