"""A version outside the store: a backup for the robot, or a workbook for staff."""

import io
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path

import msgspec

from robot_qa import limits
from robot_qa.config import Config
from robot_qa.durable import write_whole
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Fact, Knowledge, Recording
from robot_qa.knowledge.loading import BACKGROUND, FACTS
from robot_qa.shipped import sha256
from robot_qa.store.folder import encode_ahead, fingerprint
from robot_qa.store.versions import KnowledgeStore, Seen, with_recordings
from robot_qa.text.language import language_data

FORMAT = 1
CONTENT = "knowledge.json"


class Backup(msgspec.Struct):
    format: int
    knowledge: msgspec.Raw


def served(config: Config) -> Knowledge:
    store = KnowledgeStore(config)
    if not (latest := store.latest()):
        raise RobotQAError("Nothing is published yet. Run `robot-qa knowledge publish`.")
    return store.load(latest.number)


def back_up(config: Config, file: Path) -> None:
    knowledge, packed = served(config), io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        content = msgspec.json.encode(with_recordings(knowledge, lambda _: ""))
        archive.writestr(CONTENT, msgspec.json.encode(Backup(FORMAT, msgspec.Raw(content))))
        for recording in {each.recording for each in knowledge.entries if each.recording}:
            archive.write(recording.path, recording.sha256)
    try:
        write_whole(file, packed.getvalue())
    except OSError as error:
        raise RobotQAError(f"{file}: {error.strerror}. Name a file in /var/tmp.") from None


def restore(config: Config, file: Path) -> int:
    """Publishes the backup as a new version, so a restore can be undone too."""
    store = KnowledgeStore(config)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(file) as archive:
                knowledge = _unpack(archive, Path(scratch))
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, msgspec.DecodeError) as error:
            raise RobotQAError(f"{file}: not a whole robot-qa backup ({error}).") from None
        encode_ahead(knowledge, config)
        latest = store.latest()
        seen = Seen(fingerprint(config.knowledge))
        return store.publish(knowledge, latest and latest.number, "backup", seen)


def _unpack(archive: zipfile.ZipFile, scratch: Path) -> Knowledge:
    if any(each.file_size > limits.UNPACKED_BYTES for each in archive.infolist()):
        raise ValueError("a part is over the size limit")
    backup = msgspec.json.decode(archive.read(CONTENT), type=Backup)
    if backup.format != FORMAT:
        raise RobotQAError(f"{archive.filename}: made by a newer robot-qa. Upgrade this one.")

    def unpacked(recording: Recording) -> str:
        path = archive.extract(recording.sha256, scratch)
        if sha256(Path(path)) != recording.sha256:
            raise ValueError("a recording is damaged")
        return path

    return with_recordings(msgspec.json.decode(backup.knowledge, type=Knowledge), unpacked)


def export(config: Config, folder: Path) -> None:
    """Files that publish as the version being served."""
    import soundfile

    knowledge = served(config)
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise RobotQAError(f"{folder}: not empty. Name a new folder.")
    columns = ("id", "category", "question", "answer", "phrasings", "reading", "action")
    rows = [_headers("columns", *columns, "recording")]
    for entry in knowledge.entries:
        cells = msgspec.structs.asdict(entry) | {"phrasings": "\n".join(entry.phrasings)}
        name = ""
        if recording := entry.recording:
            name = f"{recording.sha256[:12]}.{soundfile.info(recording.path).format.lower()}"
            shutil.copyfile(recording.path, folder / name)
        rows.append([*(cells[column] for column in columns), name])
    _save_workbook(rows, folder / "knowledge.xlsx")
    if knowledge.facts:
        (folder / FACTS).mkdir()
        _save_workbook(_fact_rows(knowledge.facts), folder / FACTS / "facts.xlsx")
    if knowledge.background:
        (folder / BACKGROUND).write_text("\n".join(knowledge.background) + "\n", "utf-8")


def _fact_rows(facts: list[Fact]) -> list[list[str]]:
    attributes = list(dict.fromkeys(fact.attribute for fact in facts))
    subjects: dict[tuple[str, str], dict[str, str]] = {}
    for fact in facts:
        subjects.setdefault((fact.subject, "|".join(fact.aliases)), {})[fact.attribute] = fact.text
    return [
        [*_headers("fact_columns", "subject", "aliases"), *attributes],
        *([*names, *(row.get(each, "") for each in attributes)] for names, row in subjects.items()),
    ]


def _headers(kind: str, *columns: str) -> list[str]:
    return [next(n for n in language_data(kind)[c] if not n.isascii()) for c in columns]


def _save_workbook(rows: list[list[str]], file: Path) -> None:
    from openpyxl import Workbook

    sheet = (book := Workbook()).worksheets[0]
    for row in rows:
        sheet.append(row)
    for cells in sheet.iter_rows():
        for cell in cells:
            cell.data_type, cell.number_format = "s", "@"  # or =… would become a formula
    book.save(file)
