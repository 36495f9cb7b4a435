"""Transcripts in; responses and alerts out."""

import time
from threading import Event

from robot_qa.bus.messages import Transcript
from robot_qa.config import Config
from robot_qa.dialog.conversation import Conversation
from robot_qa.dialog.live import LiveConversation
from robot_qa.errors import RobotQAError
from robot_qa.knowledge import Knowledge
from robot_qa.knowledge.loading import load_knowledge
from robot_qa.services.station import Station


def serve(config: Config, stop: Event) -> None:
    with Station("answer", config, stop, Transcript) as bus:
        try:
            knowledge = load_knowledge(config.knowledge)
        except RobotQAError as error:
            # Emergencies must still be heard. Everyone else is sent to the desk.
            knowledge = Knowledge()
            bus.report(RobotQAError(f"No question can be answered until this is mended:\n{error}"))
        talk = LiveConversation(Conversation(knowledge, config))
        for message in bus.messages():
            if isinstance(message, Transcript):
                bus.publish_all(talk.respond(message, time.monotonic()))
