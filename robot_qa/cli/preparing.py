"""`check`, `build` and `setup`."""

import logging
import shutil
from argparse import Namespace

from msgspec.structs import replace
from tqdm import tqdm

from robot_qa.config import Config
from robot_qa.errors import RobotQAError
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.robot import Robot
from robot_qa.speech_models import (
    model_folder,
    recognizer_model,
    remove_damaged,
    set_up,
    voice_model,
)

log = logging.getLogger(__name__)


def check(config: Config, _: Namespace) -> None:
    knowledge = load_knowledge(config.knowledge)
    for entry in knowledge.answers():
        print(f"{entry.id}\t{entry.question}\t{entry.answer}")
    for table, count in knowledge.tables.items():
        print(f"speakable {table}: {count} entries")
    if knowledge.background:
        print(f"background, never spoken: {len(knowledge.background)} lines")
    for reason in knowledge.skipped:
        print(f"skipped {reason}")


def build(config: Config, _: Namespace) -> None:
    from robot_qa.speak.renderer import Priority, Renderer
    from robot_qa.speak.speaker import fixed_parts

    robot = Robot(config=config)
    if room := robot.conversation.emergency_room:
        log.info("The emergency instruction ends with entry %s: %s", room.id, room.answer)
    elif "emergency" not in config.phrases:
        log.warning("No entry plainly says where the emergency room is. Add one.")
    set_up(config.models, voice_model(config))
    texts = [*fixed_parts(config), *robot.knowledge.speakable()]
    with Renderer(config) as renderer:
        # Reading each file back finds those that were damaged on the disk.
        missing = [text for text in texts if renderer.cache.get(text) is None]
        renderings = [renderer.request(text, Priority.BACKGROUND) for text in missing]
        errors = [each.exception() for each in tqdm(renderings, "Rendering", unit="text")]
    if any(errors):
        raise RobotQAError("\n".join(str(error) for error in errors if error))
    print(
        f"{len(robot.knowledge.answers())} entries are ready; {len(missing)} texts were rendered."
    )


def setup(config: Config, options: Namespace) -> None:
    models = replace(config.models, source=options.source or config.models.source)
    names = [name for name in (recognizer_model(config), voice_model(config)) if name]
    remove_damaged(models, *names)
    set_up(models, *names)
    for folder in (model_folder(name, models) for name in names if options.copy_to):
        shutil.copytree(folder, options.copy_to / folder.name, dirs_exist_ok=True)
    print(f"The models are ready in {models.folder}")
