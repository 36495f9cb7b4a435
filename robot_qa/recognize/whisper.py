"""Whisper on onnxruntime, with a window that is only as long as the speech needs."""

import json
import re
from pathlib import Path

import numpy as np

from robot_qa.audio import RATE, Samples
from robot_qa.sessions import open_session

HOP, FRAME = 160, 400  # samples
FULL_WINDOW_S = 30.0
# With less silence after the speech than this, Whisper repeats itself.
SHORTEST_WINDOW_S, TRAILING_SILENCE_S = 10.0, 3.5
TOKENS_PER_S = 12  # well above the fastest speech
LOOP = re.compile(r"(.{2,20}?)\1{3,}$|(.{8,}?)\W*\2$|(.)\3{11,}$")


class Whisper:
    """Buffers an utterance and decodes it when it ends."""

    def __init__(self, folder: Path, threads: int = 0) -> None:
        self._encoder = open_session(folder / "encoder.onnx", threads)
        self._decoder = open_session(folder / "decoder.onnx", threads)
        description = json.loads((folder / "whisper.json").read_bytes())
        self._spellings = [bytes.fromhex(token) for token in description["tokens"]]
        self._end = len(self._spellings)
        self._prompt = [self._end + 1 + index for index in range(description["prompt_length"])]
        self._mel_filters = np.array(description["mel_filters"], np.float32)
        self._audio_names = [output.name for output in self._encoder.get_outputs()]
        self._past_names = [name.replace("audio", "past") for name in self._audio_names]
        self._pieces: list[Samples] = []

    def feed(self, samples: Samples) -> None:
        self._pieces.append(samples)

    def finish(self) -> str:
        pieces, self._pieces = self._pieces, []
        if not any(map(len, pieces)):
            return ""
        return "".join(self._transcribe(part) for part in split_at_pauses(np.concatenate(pieces)))

    def _transcribe(self, samples: Samples) -> str:
        window_s = max(SHORTEST_WINDOW_S, len(samples) / RATE + TRAILING_SILENCE_S)
        text, ended = self._decode(samples, min(window_s, FULL_WINDOW_S))
        if not ended and window_s < FULL_WINDOW_S:
            text, _ = self._decode(samples, FULL_WINDOW_S)
        return text

    def _decode(self, samples: Samples, window_s: float) -> tuple[str, bool]:
        """The greedy transcript, and whether it ended by itself rather than in a loop."""
        audio = self._encoder.run(None, {"mel": self._log_mel(samples, window_s)})
        inputs = dict(zip(self._audio_names, audio, strict=True))
        cache = [each[:, :, :0] for each in audio]
        tokens, position, spelled, text = self._prompt, 0, b"", ""
        for _ in range(min(int(len(samples) / RATE * TOKENS_PER_S) + 12, 440)):
            inputs.update(zip(self._past_names, cache, strict=True))
            inputs["tokens"] = np.array([tokens])
            inputs["positions"] = np.arange(position, position + len(tokens))[None]
            *cache, logits = self._decoder.run(None, inputs)
            position += len(tokens)
            tokens = [int(logits.argmax())]
            if tokens[0] == self._end:
                return text, True
            spelled += self._spellings[tokens[0]]
            text = spelled.decode(errors="ignore")
            # The full window is the last try, and a patient may really repeat a cry and go on.
            if window_s < FULL_WINDOW_S and LOOP.search(text):
                break
        return re.sub(r"(.{1,40}?)\1{3,}", r"\1", text), False

    def _log_mel(self, samples: Samples, window_s: float) -> np.ndarray:
        frames = int(window_s * RATE) // (2 * HOP) * 2
        # Whisper is not level-invariant, and distant talkers arrive 40 dB down.
        levelled = samples * (0.5 / max(float(np.abs(samples).max()), 1e-4))
        padded = np.pad(levelled, (FRAME // 2, FRAME))
        framed = np.lib.stride_tricks.sliding_window_view(padded, FRAME)[::HOP][:frames]
        power = np.abs(np.fft.rfft(framed * np.hanning(FRAME + 1)[:-1].astype(np.float32))) ** 2
        mel = np.full((80, frames), 1e-10, np.float32)
        # einsum, because BLAS threads would spin on against the encoder's.
        mel[:, : len(power)] += np.einsum("mf,tf->mt", self._mel_filters, power)
        log_mel = np.log10(mel)
        scaled: np.ndarray = (np.maximum(log_mel, log_mel.max() - 8) + 4) / 4
        return scaled[None]


def split_at_pauses(samples: Samples) -> list[Samples]:
    """Parts that each fit Whisper's full window, cut at the quietest moments. Nothing is lost."""
    step, earliest, latest = RATE // 5, 15 * RATE, 27 * RATE
    parts = []
    while len(samples) > FULL_WINDOW_S * RATE:
        energy = np.square(samples[earliest:latest]).reshape(-1, step).sum(axis=1)
        cut = earliest + int(energy.argmin()) * step + step // 2
        parts.append(samples[:cut])
        samples = samples[cut:]
    return [*parts, samples]
