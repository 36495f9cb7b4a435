"""Checks of the files, and of what this processor makes of them."""

import shutil
import tempfile
from pathlib import Path

from msgspec.structs import replace

from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.shipped import MODELS, SAMPLE_HOSPITAL, SAMPLE_QUESTION, verify_shipped
from robot_qa.speak.cache import SpeechCache
from robot_qa.speak.speaker import fixed_parts
from robot_qa.speech_models import recognizer_model, verified_folder, voice_model
from robot_qa.store.folder import NO_SAMPLE
from robot_qa.store.versions import KnowledgeStore
from robot_qa.text.language import language_data

LEAST_FREE_MB = 200


def models(config: Config) -> str:
    verify_shipped()
    names = [name for name in (recognizer_model(config), voice_model(config)) if name]
    for name in names:
        verified_folder(name, config.models)
    return f"the checksums of {', '.join(['the selector', *names])} match"


def provider(config: Config) -> str:
    from robot_qa.selection.encoder import Encoder

    return Encoder(MODELS, config.models.provider).provider


def answers(config: Config) -> str:
    from robot_qa.audio.files import read_speech
    from robot_qa.dialog.conversation import Conversation
    from robot_qa.recognize import Recognizer

    known = language_data("self_check")
    entries = [Entry(each["id"], each["question"], each["answer"]) for each in known["entries"]]
    cases = {each["asked"]: each["id"] for each in known["entries"]}
    cases[Recognizer(config).transcribe(read_speech(SAMPLE_QUESTION))] = known["recorded"]
    with tempfile.TemporaryDirectory() as scratch:
        conversation = Conversation(Knowledge(entries), replace(config, cache=Path(scratch)))
        for text, expected in (cases | {known["emergency"]: "emergency"}).items():
            conversation.forget()
            reply = conversation.respond(text)
            if expected not in (reply.entry, reply.act):
                raise RobotQAError(
                    f"“{text}” got {reply.entry or reply.act}, not {expected}. Install robot-qa"
                    " again. If it stays so, try another recogniser or provider."
                )
    return f"{len(cases) + 1} known answers are right, one of them from a recording"


def knowledge(config: Config) -> str:
    if not config.knowledge and not config.allow_sample:
        raise RobotQAError(NO_SAMPLE)
    read = load_knowledge(config.knowledge or [SAMPLE_HOSPITAL])
    store, cache = KnowledgeStore(config), SpeechCache(config)
    latest = store.latest()
    served = store.load(latest.number) if latest else read
    parts = [*fixed_parts(config), *served.speakable()]
    if missing := sum(cache.get(part) is None for part in parts):
        raise RobotQAError(f"{missing} texts have no speech yet. Run `robot-qa build`.")
    version = f"version {latest.number}" if latest else "not yet published"
    return f"{len(served.entries)} entries, {version}, all rendered"


def disk(config: Config) -> str:
    free_mb = []
    for folder in (config.state, config.cache):
        try:
            folder.mkdir(0o750, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise RobotQAError(f"{folder}: {error.strerror}. Let this user write there.") from None
        free_mb.append(shutil.disk_usage(folder).free // 2**20)
        if free_mb[-1] < LEAST_FREE_MB:
            raise RobotQAError(f"{folder}: only {free_mb[-1]} MB are free. Free some space.")
    return f"{min(free_mb):,} MB free"
