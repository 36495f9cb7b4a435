"""Measures the product beside its peers. `docs/benchmarks.md` has the results."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from export import ROOT, read_lines
from robot_qa import Config
from robot_qa.audio import Samples
from robot_qa.audio.files import read_speech

WORK = ROOT.parent / "build" / "benchmarks"
CONFIG = Config(cache=WORK / "cache")


def data_folder() -> Path:
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, required=True, help="the data sets")
    folder: Path = parser.parse_args().data
    WORK.mkdir(parents=True, exist_ok=True)
    return folder


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def spoken_questions(data: Path) -> list[tuple[Samples, list[str]]]:
    """The general hospital's recordings, each with the entries that answer it."""
    folder = data / "desk" / "general" / "spoken"
    lines = read_lines(folder / "manifest.jsonl")
    return [(read_speech(folder / line["audio"]), line["expect"]) for line in lines]
