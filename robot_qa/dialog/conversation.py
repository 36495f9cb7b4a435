"""One patient's talk with the robot."""

import re
import time
from functools import cached_property

from msgspec.structs import replace

from robot_qa import limits
from robot_qa.config import Config
from robot_qa.dialog.deciding import LIKELY, Decision, Thresholds, decide, is_plain, place_named
from robot_qa.dialog.explanation import explain
from robot_qa.dialog.reply import Reply
from robot_qa.dialog.safety import SafetyCheck
from robot_qa.dialog.state import Belief, Memory, Topic
from robot_qa.dialog.tracking import Tracker
from robot_qa.dialog.wording import Wording
from robot_qa.knowledge import Entry, Knowledge
from robot_qa.policy import Policy
from robot_qa.policy.network import PolicyNetwork
from robot_qa.selection.encoder import softmax
from robot_qa.selection.models import Models
from robot_qa.selection.selector import Question, Selector
from robot_qa.selection.understanding import likeliest
from robot_qa.text.language import language_data

LONGEST_DIRECTIONS = 80  # characters; an emergency instruction must stay short


class Conversation:
    def __init__(
        self,
        knowledge: Knowledge,
        config: Config,
        models: Models | None = None,
        policy: Policy | None = None,
    ) -> None:
        models = models or Models(config.models.provider)
        self.selector = Selector(knowledge, config.cache, models)
        self.safety = SafetyCheck(self.selector, config.safety)
        self._policy = policy or PolicyNetwork.load(models.folder / "policy.npz")
        self._thresholds = Thresholds(**models.thresholds)
        self._tracker = Tracker(knowledge, self.selector, self._thresholds.answer)
        self._wording = Wording(config, self._tracker.facts.rows)
        self._directions_are_ours = "emergency" not in config.phrases
        self.forget()

    def forget(self) -> None:
        """The next turn is another patient's."""
        self.memory = Memory()

    def respond(self, text: str, explained: bool = False) -> Reply:
        limits.refuse_long(text)
        started = time.perf_counter()
        question = self.selector.read(text)
        if not question.form:
            return Reply("ignore", heard=text)
        said, risk = question.understood, self.safety.assess(question)
        memory = _with_rejection(question, self.memory)
        belief = self._tracker.track(question, memory)
        form, policy = question.respelled.text, self._policy
        decision = decide(form, said, risk, belief, memory, policy, self._thresholds)
        if decision.act == "repeat" or (decision.act != "ignore" and said.act["repeat"] >= LIKELY):
            memory = memory._replace(manner=memory.manner.asked(likeliest(said.intent)))
        if decision.act == "emergency":
            manner = replace(memory.manner, louder=max(memory.manner.louder, 0))
            memory = memory._replace(manner=manner)
            reply = self._wording.instruction(risk.kind, self.emergency_room)
        else:
            reply = self._wording.reply(decision, belief, memory)
        if reply.act != "ignore":
            remembered = self._remember(decision, belief, memory, reply)
            self.memory = remembered._replace(
                patients_act=likeliest(said.act), decision=decision.by_policy
            )
        return replace(
            reply,
            manner=memory.manner,
            alarm=risk.danger,
            heard=text,
            finished=self._finished(question),
            ranking=tuple(dict.fromkeys(e.id for e in (*decision.entries, *belief.entries)))[:5],
            confidence=round(belief.best, 3),
            ms=round((time.perf_counter() - started) * 1000, 1),
            explanation=explain(question, risk, belief) if explained else None,
        )

    @cached_property
    def emergency_room(self) -> Entry | None:
        """The entry that says where it is, if there plainly is one."""
        wanted = language_data("dialog")["emergency_room"]
        selection = self.selector.select(self.selector.read(wanted["question"]))
        if selection.probabilities.max(initial=0) < self._thresholds.answer:
            return None
        entry = selection.evidence.entries[0]
        fits = wanted["word"] in entry.question and len(entry.answer) <= LONGEST_DIRECTIONS
        return entry if fits and self._directions_are_ours else None

    def _finished(self, question: Question) -> float:
        if re.search(language_data("dialog")["unfinished"], question.respelled.text):
            return 0
        return float(softmax(self.selector.models.ending.logits(question.respelled))[1])

    def _remember(self, decision: Decision, belief: Belief, memory: Memory, reply: Reply) -> Memory:
        topic = belief.topic if decision.on_topic else memory.topic
        if decision.act == "clinical" and not topic.of_facts:  # Symptoms are never a subject.
            topic = Topic()
        if decision.act == "farewell":
            return Memory()
        if decision.act == "answer":
            topic = self._tracker.answered(topic, decision.entries[0])
            return Memory(topic, last=reply, rejected=memory.rejected, manner=memory.manner)
        if decision.act == "emergency":  # Whoever cried out may be someone else.
            return Memory(Topic(), last=reply, manner=memory.manner)
        if decision.gives_up:
            return memory._replace(topic=topic, offered=(), last=reply, failures=0, turns=0)
        memory = memory._replace(failures=memory.failures + decision.failed, turns=memory.turns + 1)
        if decision.act == "repeat":
            return memory._replace(turns=memory.turns - bool(reply.entry))
        return memory._replace(topic=topic, offered=decision.entries, last=reply)


def _with_rejection(question: Question, memory: Memory) -> Memory:
    said = question.understood
    if not said.rejects or not memory.last:
        return memory
    named = {*memory.last.choices, *filter(None, [memory.last.entry])}
    if one := place_named(question.respelled.text, memory.offered):
        named = {one.id}
    if is_plain(said, "reject"):
        return memory._replace(rejected=memory.rejected | named, barred=memory.barred | named)
    # Of several choices, a correction may reject one and take another.
    return memory._replace(rejected=memory.rejected | named) if len(named) == 1 else memory
