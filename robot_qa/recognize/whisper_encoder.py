"""Whisper's encoder, run on speech as it arrives and on none of the padding.

Whisper was trained on 30 s windows, and repeats itself without silence after the speech. That
silence is encoded once, at set-up, and a sample of its keys and values stands in for it.
"""

from pathlib import Path

import numpy as np

from robot_qa.audio import Samples
from robot_qa.config import Provider
from robot_qa.sessions import open_session

HOP, FRAME = 160, 400  # samples
POSITION = 2 * HOP  # samples
WINDOW = 1500  # positions
SILENCE = np.arange(400, WINDOW, 16)  # the positions that are kept
SILENT_MEL = -0.7  # the floor under speech at the usual level
TAIL = 5  # positions of real padding
LOOKAHEAD = 30  # positions; those with less speech after them are encoded again
PEAK = 0.5
Cache = list[np.ndarray]
"""Keys and values for each layer, each [1, heads, positions, 64]."""


class WhisperEncoder:
    def __init__(
        self, folder: Path, mel_filters: np.ndarray, provider: Provider = "cpu", threads: int = 0
    ) -> None:
        self.session = open_session(folder / "encoder.onnx", provider, threads)
        self._mel_filters = mel_filters
        past = [each for each in self.session.get_inputs() if each.name.startswith("past")]
        self._past_names = [each.name for each in past]
        self.empty: Cache = [np.zeros((1, each.shape[1], 0, 64), np.float32) for each in past]
        self._silence_file = folder / "silence.npy"
        self._silence: list[Cache] = []
        self._settled, self._peak = 0, 0.0

    def save_silence(self) -> None:
        mel = np.full((1, 80, 2 * WINDOW + 3), SILENT_MEL, np.float32)
        caches = self._run(mel, 0, self.empty, np.zeros(WINDOW))
        kept = [[each[:, :, SILENCE] for each in cache] for cache in caches]
        np.save(self._silence_file, np.array(kept, np.float16))

    def reset(self) -> None:
        """The next speech is another utterance."""
        self._silence = self._silence or [
            list(cache) for cache in np.load(self._silence_file).astype(np.float32)
        ]
        self._own, self._audio = self._silence
        self._settled, self._peak, self._ceiling = 0, 0.0, -np.inf

    def encode(self, speech: Samples) -> tuple[Cache, np.ndarray]:
        """For all of the utterance so far: what the decoder attends to, and its log weights."""
        # Whisper is not level-invariant, and distant talkers arrive 40 dB down.
        if (peak := max(float(np.abs(speech).max()), 1e-4)) > 2 * self._peak:
            self.reset()
            self._peak = peak
        start, end = self._settled, min(len(speech) // POSITION + TAIL, WINDOW)
        stands_for = np.where(end <= SILENCE, np.log(SILENCE[1] - SILENCE[0]), -1e4)
        bias = np.concatenate([stands_for, np.zeros(end)]).astype(np.float32)
        kept = np.s_[:, :, : len(SILENCE) + start]
        mel = self._log_mel(speech, start, end)
        self._own, new = self._run(mel, start, [each[kept] for each in self._own], bias)
        pairs = zip(self._audio, new, strict=True)
        self._audio = [np.concatenate([old[kept], added], axis=2) for old, added in pairs]
        self._settled = max(end - TAIL - LOOKAHEAD, start)
        return self._audio, bias

    def encode_in_full(self, speech: Samples) -> tuple[Cache, np.ndarray]:
        """As Whisper was trained, at ten times the cost."""
        bias = np.zeros(WINDOW, np.float32)
        return self._run(self._log_mel(speech, 0, WINDOW), 0, self.empty, bias)[1], bias

    def _run(
        self, mel: np.ndarray, start: int, past: Cache, bias: np.ndarray
    ) -> tuple[Cache, Cache]:
        count = (mel.shape[2] - 3) // 2
        inputs = {
            "mel": mel,
            "positions": np.arange(start, start + count)[None],
            "bias": np.tile(bias.astype(np.float32), (1, 1, count, 1)),
        }
        outputs = self.session.run(None, inputs | dict(zip(self._past_names, past, strict=True)))
        return outputs[: len(past)], outputs[len(past) :]

    def _log_mel(self, speech: Samples, start: int, end: int) -> np.ndarray:
        """The frames of those positions, with two before and one after for the convolutions."""
        frames = 2 * (end - start) + 3
        padded = np.pad(speech, (2 * HOP + FRAME // 2, FRAME))[start * POSITION :]
        framed = np.lib.stride_tricks.sliding_window_view(padded, FRAME)[::HOP][:frames]
        window = (np.hanning(FRAME + 1)[:-1] * PEAK / self._peak).astype(np.float32)
        power = np.abs(np.fft.rfft(framed * window)) ** 2
        mel = np.full((80, frames), 1e-10, np.float32)
        # einsum, because BLAS threads would spin on against the encoder's.
        mel[:, : len(power)] += np.einsum("mf,tf->mt", self._mel_filters, power)
        log_mel = np.log10(mel)
        self._ceiling = max(self._ceiling, float(log_mel.max()))
        scaled: np.ndarray = (np.maximum(log_mel, self._ceiling - 8) + 4) / 4
        return scaled[None]
