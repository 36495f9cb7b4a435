"""Time to select, and time and memory of a whole `robot-qa ask TEXT`."""

import csv
import json
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks import CONFIG, WORK, data_folder, print_table
from export import read_lines
from robot_qa import Robot

LARGE, RUNS = 10_000, 7
PEAK_MEMORY = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL);"
PEAK_MEMORY += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss >> 10)"


def large_knowledge(data: Path, small: Path) -> Path:
    """Questions about diseases, with the small hospital's answers over and over."""
    diseases = sorted(
        {line["disease"] for line in read_lines(data / "zh" / "disease_39" / "all.jsonl")}
    )
    questions = [name + asks for asks in ("挂什么科？", "要做哪些检查？") for name in diseases]
    entries = Robot(small, CONFIG).knowledge.entries
    questions = [*(entry.question for entry in entries), *questions]
    with (WORK / "large.csv").open("w", encoding="utf-8", newline="") as file:
        rows = zip(range(LARGE), questions, cycle(entry.answer for entry in entries))
        csv.writer(file).writerows([("id", "question", "answer"), *rows])
    return WORK / "large.csv"


def main() -> None:
    data = data_folder()
    general = data / "desk" / "general"
    questions = [line["text"] for line in read_lines(general / "questions.jsonl")]
    (WORK / "config.toml").write_text(f"cache = {json.dumps(str(CONFIG.cache))}")
    rows = []
    for knowledge in (general / "knowledge.csv", large_knowledge(data, general / "knowledge.csv")):
        robot = Robot(knowledge, CONFIG)
        selecting = np.percentile([robot.ask(text).ms for text in questions], [50, 95])
        command = [sys.executable, "-m", "robot_qa", "ask", questions[0]]
        command += ["--knowledge", str(knowledge), "--config", str(WORK / "config.toml")]
        seconds = []
        for _ in range(RUNS):
            started = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds.append(time.perf_counter() - started)
        # From a small parent: a child's peak starts at the size of the process that forked it.
        megabytes = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *command]))
        times = [*(f"{ms:.0f} ms" for ms in selecting), f"{np.median(seconds):.2f} s"]
        rows.append([len(robot.knowledge.entries), *times, f"{megabytes} MB"])
    print_table(
        ["Entries", "Select, median", "95th percentile", "`ask TEXT`", "Its peak memory"], rows
    )


if __name__ == "__main__":
    main()
