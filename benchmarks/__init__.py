"""Measures the product beside its peers. `docs/benchmarks.md` has the results."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

from export import ROOT
from robot_qa import Config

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
