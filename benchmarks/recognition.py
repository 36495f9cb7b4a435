"""The default recogniser beside faster-whisper, clip by clip, on real speakers."""

import os
import time
from collections.abc import Callable

import numpy as np
from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel
from rapidfuzz.distance import Levenshtein

from benchmarks import CONFIG, WORK, data_folder, print_table
from export import read_lines
from robot_qa import Robot
from robot_qa.audio import Samples
from robot_qa.audio.files import read_speech
from robot_qa.text.normalize import matching_form


def stock_recognizer(size: str) -> Callable[[Samples], str]:
    converted, cores = WORK / f"faster-whisper-{size}", len(os.sched_getaffinity(0))
    if not converted.exists():
        converter = TransformersConverter(f"openai/whisper-{size}", copy_files=["tokenizer.json"])
        converter.convert(str(converted), quantization="int8")
    model = WhisperModel(str(converted), compute_type="int8", cpu_threads=cores)

    def transcribe(clip: Samples) -> str:
        segments, _ = model.transcribe(
            clip, "zh", beam_size=1, temperature=0, without_timestamps=True
        )
        return "".join(segment.text for segment in segments)

    return transcribe


def main() -> None:
    folder = data_folder() / "speech" / "common_voice_zh"
    engines = {
        "faster-whisper": stock_recognizer("small"),
        "robot-qa": Robot(config=CONFIG).recognizer.transcribe,
    }
    seconds: dict[str, list[float]] = {name: [] for name in engines}
    errors, characters = dict.fromkeys(engines, 0), 0
    for line in read_lines(folder / "manifest.jsonl"):
        clip, said = read_speech(folder / line["audio"]), matching_form(line["text"])
        characters += len(said)
        for name, transcribe in engines.items():
            started = time.perf_counter()
            heard = transcribe(clip)
            seconds[name].append(time.perf_counter() - started)
            errors[name] += Levenshtein.distance(said, matching_form(heard))
    rows = [
        [
            name,
            f"{np.median(times):.3f} s",
            f"{sum(times):.0f} s",
            f"{errors[name] / characters:.1%}",
        ]
        for name, times in seconds.items()
    ]
    print_table(["Whisper small, int8", "Median a clip", "All clips", "Character errors"], rows)


if __name__ == "__main__":
    main()
