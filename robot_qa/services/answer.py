"""Transcripts in; responses and alerts out. It also publishes the knowledge folder."""

import time
from threading import Event

from robot_qa.alerts.book import AlertBook
from robot_qa.bus.messages import Alert, Button, Drill, Presence, Say, Transcript
from robot_qa.config import Config
from robot_qa.dialog.conversation import Conversation
from robot_qa.dialog.live import LiveConversation
from robot_qa.knowledge import Knowledge
from robot_qa.memory import give_back
from robot_qa.policy.learning import Learner
from robot_qa.selection.models import Models
from robot_qa.services.station import Station
from robot_qa.shipped import verify_shipped
from robot_qa.store.folder import refuse_sample
from robot_qa.store.watching import FolderWatch, Follower

TAKES = (Transcript, Button, Presence, Drill, Say)


def serve(config: Config, stop: Event) -> None:
    with Station("answer", config, stop, *TAKES) as bus:
        verify_shipped()
        models, book = Models(config.models.provider), AlertBook(config.state)
        if learner := Learner(config.state) if config.dialog.learn else None:
            bus.in_background(learner.work)

        def prepare(knowledge: Knowledge) -> Conversation:
            refuse_sample(knowledge, config)
            conversation = Conversation(knowledge, config, models, learner)
            _ = conversation.emergency_room  # found now, which also warms the models
            return conversation

        # With no valid knowledge, emergencies are still heard and everyone else goes to the desk.
        follower, folder = Follower(config, prepare), FolderWatch(config)
        bus.in_background(folder.look)
        bus.in_background(follower.look)
        bus.knowledge, conversation = follower.current
        bus.provider, bus.warm = models.encoder.provider, bus.knowledge is not None
        talk = LiveConversation(conversation, config, learner)
        for message in bus.messages():
            if (current := follower.current)[1] is not conversation:
                bus.knowledge, conversation = current
                talk.switch_to(conversation)
                give_back()
            bus.fault = folder.fault or follower.fault
            bus.warm = bus.knowledge is not None or bus.fault is not None
            for reply in talk.take(message, time.monotonic()):
                if isinstance(reply, Alert):
                    book.save(reply)  # The bus or the alert service may be down.
                bus.publish(reply)
