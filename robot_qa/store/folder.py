"""Publishes the knowledge files into the store.

The running robot does it in a process of its own, which reads the configuration as JSON, so that
neither a large workbook nor encoding slows a reply.
"""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Knowledge
from robot_qa.knowledge.loading import knowledge_files, load_knowledge
from robot_qa.knowledge.tables import read_text
from robot_qa.priority import yield_to_replies
from robot_qa.shipped import MODELS, SAMPLE_FACTS, SAMPLE_HOSPITAL
from robot_qa.store.versions import KnowledgeStore, Seen, StoreError, content_of, with_recordings

AUTHOR = "folder"
FEWEST_KEPT, FEW_ENTRIES = 0.6, 5
REFUSED = 3  # the process's status when only another file will help
FORCE = "If that is meant, run `robot-qa knowledge publish --force`."
NO_SAMPLE = (
    "The fictional sample hospital must not be served to patients. Put the hospital's own tables in"
    " the knowledge folder, or set allow_sample = true for a demonstration."
)


def fingerprint(paths: Sequence[Path]) -> str:
    """Changes whenever a file is saved, added or removed, or made readable."""
    digest = hashlib.sha256()
    for path in paths:
        with suppress(OSError):  # Publishing will name the cause.
            # A folder down is far enough for facts and recordings.
            for file in sorted([path, *path.glob("*"), *path.glob("*/*")]):
                if not file.name.startswith(("~$", ".")) and file.is_file():
                    stat = file.stat()
                    facts = file.name, stat.st_size, stat.st_mtime_ns, stat.st_mode, stat.st_gid
                    digest.update(repr(facts).encode(errors="replace"))
    return digest.hexdigest()


def publish_files(config: Config, force: bool = False, asked: bool = True) -> int:
    """The version that is served afterwards. Unless `asked`, only an edit ends an undo."""
    store, state = KnowledgeStore(config), fingerprint(config.knowledge)
    latest = store.latest()
    knowledge = load_knowledge(config.knowledge)
    if fingerprint(config.knowledge) != state:
        raise RobotQAError("A knowledge file is still being written.")
    refuse_sample(knowledge, config)
    seen = Seen(state, hashlib.sha256(msgspec.json.encode(_comparable(knowledge))).hexdigest())
    served = store.load(latest.number) if latest else Knowledge()
    replaces_demonstration = _is_sample(served) and not _is_sample(knowledge)
    if latest and not replaces_demonstration:
        same = _comparable(served) == _comparable(knowledge)
        if (same and latest.author == AUTHOR) or (not asked and store.seen().digest == seen.digest):
            store.mark_seen(seen)
            return latest.number
        if not same and not force:
            if latest.author != AUTHOR:
                raise RobotQAError(
                    f"Not published: version {latest.number} came from the {latest.author}, and"
                    f" these files would replace it. `robot-qa knowledge export` saves it. {FORCE}"
                )
            _refuse_cut_short(config.knowledge, served, knowledge)
    encode_ahead(knowledge, config)
    return store.publish(knowledge, latest and latest.number, AUTHOR, seen)


def encode_ahead(knowledge: Knowledge, config: Config) -> None:
    from robot_qa.selection.encoder import Encoder
    from robot_qa.selection.store import EncodingStore

    EncodingStore(Encoder(MODELS, config.models.provider), config.cache, knowledge.texts())


def _comparable(knowledge: Knowledge) -> Knowledge:
    return with_recordings(content_of(knowledge), lambda _: "")


def refuse_sample(knowledge: Knowledge, config: Config) -> None:
    if not config.allow_sample and _is_sample(knowledge):
        raise RobotQAError(NO_SAMPLE)


def _is_sample(knowledge: Knowledge) -> bool:
    """Also a copy that has been edited a little."""
    fictional = {each.answer for each in load_knowledge([SAMPLE_HOSPITAL, SAMPLE_FACTS]).answers()}
    kinds = knowledge.entries, [fact.entry for fact in knowledge.facts]
    return any(2 * sum(each.answer in fictional for each in kind) > len(kind) for kind in kinds)


def _refuse_cut_short(paths: Sequence[Path], served: Knowledge, new: Knowledge) -> None:
    """Half of a CSV file is a valid CSV file."""
    before, after = len(served.answers()), len(new.answers())
    if before >= FEW_ENTRIES and after < FEWEST_KEPT * before:
        raise RobotQAError(f"Not published: only {after} of {before} entries are left. {FORCE}")
    answers = {entry.id: entry.answer for entry in served.answers()}
    unfinished = tuple(
        each.answer.rpartition("：")[2]  # A fact's answer begins with its question.
        for each in new.answers()
        if (old := answers.get(each.id, "")) != each.answer
        and (old.startswith(each.answer) or not each.answer.endswith(tuple("。！？.!?")))
    )
    for file in knowledge_files(paths, Knowledge()):
        if file.suffix.lower() in (".csv", ".tsv"):
            text = read_text(file)
            if not text.endswith(("\n", "\r")) and (after < before or text.endswith(unfinished)):
                raise RobotQAError(
                    f"{file}: not published, since it seems to stop in the middle of a row. If it"
                    " is whole, end it with a line break and save it again."
                )


def main() -> None:
    yield_to_replies()
    try:
        publish_files(Config.from_json(sys.stdin.buffer.read()), asked=False)
    except RobotQAError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(1 if isinstance(error, StoreError) else REFUSED)


if __name__ == "__main__":
    main()
