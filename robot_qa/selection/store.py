"""Encodings of the hospital's texts, kept between runs. No patient's words come here."""

import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_qa.selection.encoder import Encoder
from robot_qa.text.normalize import matching_form

SCHEMA = "create table if not exists texts (text text primary key, form, tokens, vector, states)"
SAVE_EVERY = 100  # texts, so that an interrupted build resumes
WORTH_A_BAR = 50  # texts
log = logging.getLogger(__name__)


class Stored(NamedTuple):
    form: str
    tokens: np.ndarray
    vector: np.ndarray


class EncodingStore:
    def __init__(self, encoder: Encoder, cache: Path, texts: Sequence[str]) -> None:
        """Encodes those of `texts` that the cache lacks."""
        self._encoder = encoder
        file = cache / f"encodings-{encoder.checksum[:16]}-v1.sqlite"
        try:
            file.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.texts = self._load(str(file), texts)
        except (OSError, sqlite3.Error) as error:
            log.warning("%s: the cache cannot be used (%s), so this start is slow.", file, error)
            if type(error) is sqlite3.DatabaseError:  # damaged, rather than locked or read-only
                file.unlink(missing_ok=True)
            self.texts = self._load(":memory:", texts)

    def states(self, text: str) -> np.ndarray:
        """Read on demand: for a large hospital they would fill the memory."""
        try:
            (blob,) = self._row("states", text)
        except (sqlite3.Error, ValueError):  # The cache was damaged or emptied since the start.
            return self._encoder.encode(self.texts[text].form).brief_states
        return np.frombuffer(blob, np.float16).reshape(len(self.texts[text].tokens), -1)

    def _load(self, location: str, texts: Sequence[str]) -> dict[str, Stored]:
        self._database = sqlite3.connect(location, timeout=60, check_same_thread=False)
        self._database.execute(SCHEMA)
        self._encode([text for text in dict.fromkeys(texts) if not self._row("1", text)])
        rows = {text: self._row("form, tokens, vector", text) for text in texts}
        return {
            text: Stored(
                str(form, "utf-8"),
                np.frombuffer(tokens, np.int64).reshape(-1, 2),
                np.frombuffer(vector, np.float16),
            )
            for text, (form, tokens, vector) in rows.items()
        }

    def _row(self, columns: str, text: str) -> tuple[bytes, ...]:
        found = self._database.execute(f"select {columns} from texts where text = ?", [text])
        return found.fetchone() or ()

    def _encode(self, texts: list[str]) -> None:
        if not texts:
            return
        from tqdm import tqdm

        quiet = len(texts) < WORTH_A_BAR or not log.isEnabledFor(logging.INFO)
        rows = []
        for count, text in enumerate(tqdm(texts, "Encoding", unit="text", disable=quiet), 1):
            form = matching_form(text)
            encoding = self._encoder.encode(form)
            halves = (each.astype(np.float16) for each in (encoding.vector, encoding.brief_states))
            rows.append((text, form.encode(), encoding.tokens, *halves))
            if count % SAVE_EVERY == 0 or count == len(texts):
                with self._database as database:
                    database.executemany("insert or replace into texts values (?,?,?,?,?)", rows)
                rows.clear()
