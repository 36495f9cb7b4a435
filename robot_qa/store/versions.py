"""Every published version of the knowledge, in one SQLite file."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from robot_qa.config import Config
from robot_qa.durable import write_whole
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Knowledge, Recording
from robot_qa.shipped import sha256

FORMAT = 1
KEPT = 100  # versions
SCHEMA = f"""
begin immediate;
create table if not exists versions (
    number integer primary key autoincrement, origin, saved, author, note, entries, parent, content
);
create table if not exists seen (origin primary key, fingerprint, digest);
pragma user_version = {FORMAT};
commit;
"""
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class StoreError(RobotQAError):
    """The store itself failed, so the same knowledge is worth trying again."""


class StoreDamaged(StoreError):
    pass


class Version(NamedTuple):
    number: int
    saved: str
    author: str
    """Whose content this is, such as `folder` or `backup`. An undo gives it back to them."""
    note: str
    entries: int
    parent: int | None
    """Where an undo leads."""


class Seen(NamedTuple):
    """The knowledge files, as they were when last dealt with."""

    fingerprint: str = ""
    digest: str = ""
    """Of what was read from them."""


class KnowledgeStore:
    """Versions belong to the configured paths, so another hospital's are never served."""

    def __init__(self, config: Config) -> None:
        self.file = config.state / "knowledge.sqlite"
        self._recordings = config.state / "recordings"
        self._origin = json.dumps([str(path.absolute()) for path in config.knowledge])

    def history(self, count: int = KEPT) -> list[Version]:
        """The newest first."""
        with self._database() as database:
            return self._history(database, count)

    def latest(self) -> Version | None:
        return next(iter(self.history(1)), None)

    def load(self, number: int) -> Knowledge:
        with self._database() as database:
            row = database.execute("select content from versions where number = ?", [number])
            found = row.fetchone()
            if not found:
                raise RobotQAError(f"Version {number} is no longer kept. Restore a backup.")
            knowledge = msgspec.json.decode(zlib.decompress(found[0]), type=Knowledge)
        return with_recordings(knowledge, lambda each: str(self._recordings / each.sha256))

    def publish(
        self, knowledge: Knowledge, based_on: int | None, author: str, seen: Seen | None = None
    ) -> int:
        """Refused unless `based_on` is the latest. `seen` is the folder's state that it covers."""
        with self._database() as database:
            content = with_recordings(content_of(knowledge), self._keep_recording)
            database.execute("begin immediate")
            self._refuse_stale(database, based_on)
            number = self._append(database, content, author, "", based_on)
            if seen is not None:
                database.execute("replace into seen values (?,?,?)", [self._origin, *seen])
            return number

    def undo(self) -> int:
        """Publishes the version before the latest. Undoing again goes further back."""
        history = self.history()
        earlier = next((each for each in history if each.number == history[0].parent), None)
        if earlier is None:
            raise RobotQAError("There is no earlier version to go back to.")
        content, note = content_of(self.load(earlier.number)), f"undo, back to {earlier.number}"
        with self._database() as database:
            database.execute("begin immediate")
            self._refuse_stale(database, history[0].number)
            return self._append(database, content, earlier.author, note, earlier.parent)

    def seen(self) -> Seen:
        with self._database() as database:
            query = "select fingerprint, digest from seen where origin = ?"
            return Seen(*database.execute(query, [self._origin]).fetchone() or ())

    def mark_seen(self, seen: Seen) -> None:
        with self._database() as database:
            database.execute("replace into seen values (?,?,?)", [self._origin, *seen])

    def set_aside(self) -> None:
        """Keeps a damaged store for a technician, and makes way for a new one."""
        aside = self.file.with_suffix(f".damaged-{datetime.now():%Y%m%d-%H%M%S}")
        self.file.rename(aside)

    def damaged_files(self) -> list[Path]:
        return sorted(self.file.parent.glob(f"{self.file.stem}.damaged-*"))

    def _history(self, database: sqlite3.Connection, count: int) -> list[Version]:
        query = f"select {', '.join(Version._fields)} from versions where origin = ?"
        rows = database.execute(f"{query} order by number desc limit ?", [self._origin, count])
        return [Version(*row) for row in rows]

    def _refuse_stale(self, database: sqlite3.Connection, based_on: int | None) -> None:
        latest = next((each.number for each in self._history(database, 1)), None)
        if latest != based_on:
            raise RobotQAError(
                f"Not published: it is based on version {based_on}, and the robot now has"
                f" {latest}. Start again from that one."
            )

    def _append(
        self,
        database: sqlite3.Connection,
        content: Knowledge,
        author: str,
        note: str,
        parent: int | None,
    ) -> int:
        saved = datetime.now().astimezone().isoformat(timespec="seconds")
        packed = zlib.compress(msgspec.json.encode(content))
        row = [self._origin, saved, author, note, len(content.answers()), parent, packed]
        number = database.execute("insert into versions values (null,?,?,?,?,?,?,?)", row).lastrowid
        oldest = self._history(database, KEPT)[-1].number
        database.execute("delete from versions where origin=? and number<?", [self._origin, oldest])
        assert number
        return number

    def _keep_recording(self, recording: Recording) -> str:
        copy = self._recordings / recording.sha256
        if not copy.exists() or sha256(copy) != recording.sha256:
            self._recordings.mkdir(0o750, exist_ok=True)
            write_whole(copy, Path(recording.path).read_bytes())
        return ""

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """Commits on the way out."""
        try:
            self.file.parent.mkdir(0o750, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=5)) as database, database:
                database.execute("pragma synchronous = extra")  # The power is pulled every night.
                [(found,)] = database.execute("pragma user_version")
                if found > FORMAT:
                    raise StoreError(f"{self.file}: written by a newer robot-qa. Upgrade again.")
                if not found:
                    database.executescript(SCHEMA)
                yield database
        except (OSError, sqlite3.Error, zlib.error, msgspec.DecodeError) as error:
            unreadable = isinstance(error, zlib.error | msgspec.DecodeError)
            if unreadable or getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGE:
                raise StoreDamaged(f"{self.file}: damaged ({error}).") from None
            raise StoreError(
                f"{self.file}: {error}. Check its permissions and the free space."
            ) from None


def content_of(knowledge: Knowledge) -> Knowledge:
    """Without the remarks on the files that it was read from."""
    return Knowledge(knowledge.entries, knowledge.background, knowledge.facts)


def with_recordings(knowledge: Knowledge, place: Callable[[Recording], str]) -> Knowledge:
    entries = [
        replace(each, recording=Recording(place(each.recording), each.recording.sha256))
        if each.recording
        else each
        for each in knowledge.entries
    ]
    return replace(knowledge, entries=entries)
