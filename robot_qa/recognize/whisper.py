"""Whisper on onnxruntime, decoding while the patient speaks.

A decoder step costs the same for one token as for several, since it reads every weight. So the
last transcript is a draft that one pass checks, and only the newest words take a step each.
"""

import json
import re
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from robot_qa.audio import NOTHING, RATE, Samples
from robot_qa.config import Provider
from robot_qa.memory import keep_between_runs
from robot_qa.recognize.biasing import Biasing
from robot_qa.recognize.coverage import position_of, untranscribed_from
from robot_qa.recognize.whisper_encoder import POSITION, SILENCE, WINDOW, Cache, WhisperEncoder
from robot_qa.sessions import open_session

TOKENS_PER_S = 12  # well above the fastest speech
LOOP = re.compile(r"(.{2,20}?)\1{3,}$|(.{8,}?)\W*\2$|(.)\3{11,}$")
PUNCTUATION = re.compile(r"\W+")
FIRST_DRAFT, NEXT_DRAFT = RATE * 9 // 10, RATE // 4  # samples that make a draft worth its cost
ALIGNED = 4  # tokens; in noise any one of them can point far astray
GUESSES = 8  # tokens, once the transcript has left its draft


class Whisper:
    def __init__(self, folder: Path, provider: Provider = "cpu", threads: int = 0) -> None:
        keep_between_runs()
        description = json.loads((folder / "whisper.json").read_bytes())
        filters = np.array(description["mel_filters"], np.float32)
        self._encoder = WhisperEncoder(folder, filters, provider, threads)
        self._decoder = open_session(folder / "decoder.onnx", provider, threads)
        self.provider: str = self._decoder.get_providers()[0]
        self._spellings = [bytes.fromhex(token) for token in description["tokens"]]
        self._end = len(self._spellings)
        self._prompt = [self._end + 1 + index for index in range(description["prompt_length"])]
        self._aligning: list[list[int]] = description["aligning_heads"]
        names = [each.name for each in self._decoder.get_inputs()]
        self._past_names = [name for name in names if name.startswith("past")]
        self._audio_names = [name for name in names if name.startswith("audio")]
        self.biasing: Biasing | None = None
        self.confidence = 1.0
        self._chances: list[float] = []
        self._speech = NOTHING
        self._last_queries: deque[np.ndarray] = deque(maxlen=ALIGNED)
        self._encoded = self._transcribed = 0  # samples
        self.reset()

    def reset(self) -> None:
        self._earlier = ""
        self._start_window(NOTHING)

    def feed(self, samples: Samples) -> None:
        *full, rest = split_at_pauses(np.concatenate([self._speech, samples]))
        for part in full:
            self._start_window(part)
            self._earlier = self.text()
            self._start_window(rest)
        self._speech = rest

    def work_ahead(self, interrupted: Callable[[], bool]) -> None:
        if len(self._speech) >= max(self._encoded + NEXT_DRAFT, FIRST_DRAFT):
            self._encoded = len(self._speech)
            self._decode(*self._encoder.encode(self._speech), interrupted)

    def text(self) -> str:
        while len(self._speech) > self._transcribed:
            self._transcribed = self._encoded = len(self._speech)
            audio, bias = self._encoder.encode(self._speech)
            if ended := self._decode(audio, bias):
                self._text = self._spell(self._draft)
            else:  # The last try, and a patient may really repeat a cry and go on.
                self._decode(*self._encoder.encode_in_full(self._speech), stop_at_loop=False)
                self._text = re.sub(r"(.{1,40}?)\1{3,}", r"\1", self._spell(self._draft))
            if self._chances:
                # Of the surest part, so that babble after a question casts no doubt on it.
                so_far = self.confidence if self._earlier else 0
                self.confidence = max(float(np.exp(np.log(self._chances).mean())), so_far)
            if ended and (rest := self._left_out(audio)):
                self._earlier += self._text
                self._start_window(self._speech[rest:])
        return self._earlier + self._text

    def _left_out(self, audio: Cache) -> int | None:
        if not self._last_queries:
            return None
        keys = [audio[2 * layer][0, head, len(SILENCE) :] for layer, head in self._aligning]
        last = max(position_of(queries, keys) for queries in self._last_queries)
        return untranscribed_from(self._speech, last, len(re.findall(r"\w", self._text)))

    def finish(self) -> str:
        return self.text()

    def _start_window(self, speech: Samples) -> None:
        self._speech, self._text = speech, ""
        self._draft: list[int] = []
        self._encoded = self._transcribed = 0
        self._encoder.reset()

    def _decode(
        self,
        audio: Cache,
        bias: np.ndarray,
        interrupted: Callable[[], bool] = lambda: False,
        stop_at_loop: bool = True,
    ) -> bool:
        """Makes the greedy transcript the draft. False if it did not end by itself."""
        inputs = dict(zip(self._audio_names, audio, strict=True))
        cache, draft, pending = self._encoder.empty, self._draft, self._prompt
        tokens: list[int] = []
        self._last_queries.clear()
        self._chances.clear()
        most = min(len(self._speech) * TOKENS_PER_S // RATE + 12, 430)
        while len(tokens) < most and not interrupted():
            guesses = continuation(draft, tokens)[: most - len(tokens)]
            known, new = len(self._prompt) + len(tokens) - len(pending), [*pending, *guesses]
            inputs.update(zip(self._past_names, (c[:, :, :known] for c in cache), strict=True))
            inputs["tokens"] = np.array([new])
            inputs["positions"] = np.arange(known, known + len(new))[None]
            inputs["bias"] = np.tile(bias, (1, 1, len(new), 1))
            *cache, logits, queries = self._decoder.run(None, inputs)
            for at, guess in enumerate([*guesses, None], len(pending) - 1):
                if (token := self._choose(logits[0, at], tokens)) == self._end:
                    self._draft = tokens
                    return True
                tokens.append(token)
                self._chances.append(1 / np.exp(logits[0, at] - logits[0, at, token]).sum())
                if not PUNCTUATION.fullmatch(self._spell([token])):
                    self._last_queries.append(queries[at])
                if token != guess:
                    break
            pending, self._draft = tokens[-1:], tokens + continuation(draft, tokens)
            if stop_at_loop and LOOP.search(self._spell(tokens)):
                break
        return False

    def _choose(self, logits: np.ndarray, tokens: list[int]) -> int:
        best = int(logits.argmax())
        if self.biasing is None or best == self._end:  # Biasing must never add words.
            return best
        spelled = b"".join(self._spellings[token] for token in tokens[-8:])
        return self.biasing.choose(logits[: self._end], self._spellings, spelled)

    def _spell(self, tokens: list[int]) -> str:
        return b"".join(self._spellings[token] for token in tokens).decode(errors="ignore")


def continuation(draft: list[int], tokens: list[int]) -> list[int]:
    """What the draft says comes after these tokens."""
    count = len(tokens)
    if draft[:count] == tokens:
        return draft[count:]
    near = range(max(count - 4, 0), min(count + 4, len(draft)))
    after = (at + 1 for at in near if draft[at] == tokens[-1])
    return draft[min(after, key=lambda at: abs(at - count), default=count) :][:GUESSES]


def split_at_pauses(samples: Samples) -> list[Samples]:
    """Parts that each fit Whisper's full window, cut at the quietest moments. Nothing is lost."""
    step, earliest, latest = RATE // 5, 15 * RATE, 27 * RATE
    parts = []
    while len(samples) > WINDOW * POSITION:
        energy = np.square(samples[earliest:latest]).reshape(-1, step).sum(axis=1)
        cut = earliest + int(energy.argmin()) * step + step // 2
        parts.append(samples[:cut])
        samples = samples[cut:]
    return [*parts, samples]
