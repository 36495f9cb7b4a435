"""Whether text is read as a nurse would read it, and whether the voice can be understood."""

import re
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from benchmarks import CONFIG, data_folder, print_table
from export import read_lines
from robot_qa import Robot
from robot_qa.audio.files import resampled
from robot_qa.evaluation import as_share
from robot_qa.recognize import Recognizer
from robot_qa.shipped import SAMPLE_HOSPITAL
from robot_qa.text.normalize import matching_form
from robot_qa.text.spoken_form import spoken_form
from robot_qa.text.syllables import syllables

ANSWERS_EVERY = 8


def misread(file: Path) -> list[str]:
    def plain(text: str) -> str:
        return re.sub(r"\W", "", text).lower()

    return [
        line["written"]
        for line in read_lines(file)
        if plain(spoken_form(line["written"])) not in map(plain, line["spoken"])
    ]


def main() -> None:
    files = [data_folder() / "desk" / "readings.jsonl", Path(__file__).with_name("readings.jsonl")]
    counts = {file.parent.name: (len(misread(file)), len(read_lines(file))) for file in files}
    rows = [[name, as_share(total - wrong, total)] for name, (wrong, total) in counts.items()]
    print_table(["Readings", "Read right"], rows)
    robot, recognizer = Robot(SAMPLE_HOSPITAL, CONFIG), Recognizer(CONFIG)  # with no biasing
    errors = total = 0
    for entry in robot.knowledge.entries[::ANSWERS_EVERY]:
        heard = recognizer.transcribe(resampled(robot.speech(entry.answer)))
        # The recogniser writes digits, which are read out in the same way.
        said, got = (syllables(matching_form(spoken_form(t))) for t in (entry.answer, heard))
        errors, total = errors + Levenshtein.distance(said, got), total + len(said)
    print_table(
        ["Answers, spoken and transcribed", ""], [["Syllable errors", as_share(errors, total)]]
    )


if __name__ == "__main__":
    main()
