"""From a belief to an act. Safety and the confidence floor come before the policy has its say."""

import re
from typing import NamedTuple

from robot_qa.dialog.reply import Act
from robot_qa.dialog.safety import Risk
from robot_qa.dialog.state import Belief, Memory
from robot_qa.knowledge import Entry
from robot_qa.policy import MOST_FAILURES, MOST_TURNS, WORTH_OFFERING, Move, Policy, Situation
from robot_qa.selection.understanding import Understanding, likeliest
from robot_qa.text.language import language_data

UNLIKELY, LIKELY, PLAIN = 0.35, 0.5, 0.8  # chances of a dialog act
WEAK_FOLLOW_UP = 0.2  # Below it, the best entry only shares the talk's subject.
RIVAL = 0.2  # A second entry as likely as this makes the question ambiguous.
COURTESIES: tuple[Act, ...] = ("greeting", "farewell", "repeat")


class Thresholds(NamedTuple):
    """Probabilities, fitted on the fitting hospitals."""

    danger: float
    clinical: float
    answer: float
    follow_up: float
    """For an answer to a turn that leans on the talk, which narrows down what can be meant."""
    clinical_answer: float
    """For an entry to be spoken to a clinical question: it must answer that very question."""


class Decision(NamedTuple):
    act: Act
    entries: tuple[Entry, ...] = ()
    on_topic: bool = True
    """False if the turn asked nothing new, so that the topic stays as it was."""
    failed: bool = False
    gives_up: bool = False
    by_policy: tuple[Situation, Move] | None = None


def is_plain(said: Understanding, act: str) -> bool:
    """A yes or a no with no question of its own."""
    own_question = said.lacks["nothing"] < LIKELY or (said.subject and said.aspect)
    return said.act[act] >= LIKELY and not own_question


def decide(
    form: str,
    said: Understanding,
    risk: Risk,
    belief: Belief,
    memory: Memory,
    policy: Policy,
    limits: Thresholds,
) -> Decision:
    best = tuple(belief.entries[:1])
    if risk.danger >= limits.danger:
        return Decision("emergency", on_topic=False)
    if belief.best == 1 and not belief.topic.of_facts:  # staff's own words
        return Decision("answer", best)
    if _is_clinical(form, said, risk, belief, memory, limits):
        very_question = belief.best >= limits.clinical_answer and not belief.topic.of_facts
        return Decision("answer", best) if very_question else Decision("clinical")
    decision = _go_on(form, said, belief, memory, policy, limits)
    exhausted = memory.failures + decision.failed >= MOST_FAILURES or memory.turns + 1 >= MOST_TURNS
    if exhausted and decision.act in ("clarify", "unknown", "greeting", "repeat"):
        return decision._replace(act="unknown", entries=(), gives_up=True)
    return decision


def _go_on(
    form: str,
    said: Understanding,
    belief: Belief,
    memory: Memory,
    policy: Policy,
    limits: Thresholds,
) -> Decision:
    if decision := _take_reply(form, said, memory):
        return decision
    for courtesy in COURTESIES:
        outranked_at = limits.answer if said.act[courtesy] >= PLAIN else WORTH_OFFERING
        if said.act[courtesy] >= LIKELY and belief.best < outranked_at:
            return Decision(courtesy, on_topic=False)
    unasked = said.act["overheard"] >= PLAIN
    if unasked or (is_plain(said, "confirm") and belief.best < limits.answer):
        return Decision("ignore", on_topic=False)
    if belief.missing:
        return Decision("clarify")
    return _ask_policy(said, belief, memory, policy, limits)


def _is_clinical(
    form: str, said: Understanding, risk: Risk, belief: Belief, memory: Memory, limits: Thresholds
) -> bool:
    if not belief.topic.of_facts:
        # After a talk about a disease, "I have a fever too" asks for a diagnosis.
        own_case = memory.topic.of_facts and likeliest(said.domain) == "patient"
        return risk.clinical >= limits.clinical or (own_case and belief.best < limits.answer)
    words = language_data("facts")
    if re.search(words["guess"].format(subject=re.escape(said.subject) or "$"), form):
        return True
    # What a disease's symptoms are sounds clinical, and the table answers that very question.
    in_general = said.domain["disease"] >= PLAIN and not re.search(words["own_case"], form)
    very_question = in_general and likeliest(said.intent) != "treatment" and risk.clinical < 1
    return risk.clinical >= limits.clinical and not very_question


def place_named(form: str, offered: tuple[Entry, ...]) -> Entry | None:
    """The choice that a reply such as 第二个 or 不是第二个 points at."""
    words = language_data("dialog")
    choice = re.fullmatch(f"(?:{words['not']})?{words['choice']}", form)
    place, fewest = words["places"][choice[1]] if choice else (0, 0)
    return offered[place] if choice and len(offered) >= fewest else None


def _take_reply(form: str, said: Understanding, memory: Memory) -> Decision | None:
    """A yes, a no or an ordinal, to what the robot has just said."""
    offered = memory.offered
    if named := place_named(form, offered):
        if not re.match(language_data("dialog")["not"], form):
            return Decision("answer", (named,), on_topic=False)
        others = tuple(each for each in offered if each != named)
        return Decision("clarify", others, on_topic=False, failed=not others)
    if memory.last and is_plain(said, "reject"):
        return Decision("clarify", on_topic=False, failed=True)
    if offered and is_plain(said, "confirm") and (len(offered) == 1 or not said.subject):
        # A yes to several choices picks none of them, so the likeliest is checked alone.
        return Decision("answer" if len(offered) == 1 else "clarify", offered[:1], on_topic=False)
    return None


def _ask_policy(
    said: Understanding, belief: Belief, memory: Memory, policy: Policy, limits: Thresholds
) -> Decision:
    chances = dict(zip(belief.entries, belief.probabilities.tolist(), strict=True))
    offerable = [each for each in chances if each.id not in memory.rejected]
    if belief.follow_up and belief.best < WEAK_FOLLOW_UP:
        offerable = []
    # A correction can be right to end at the same entry, if that also holds what is now asked.
    doubted = offerable[:1] != belief.entries[:1] and said.rejects
    floor = limits.follow_up if belief.follow_up else limits.answer
    floor = limits.clinical_answer if doubted else floor
    has_rival = belief.probabilities[1:2].sum() >= RIVAL
    situation = Situation(
        tuple(chances[each] for each in offerable),
        bool(belief.best >= floor and not has_rival and said.act["overheard"] < UNLIKELY),
        said.act["off_topic"] + said.act["overheard"],
        memory.failures,
        memory.turns,
    )
    move = policy(situation)
    if not situation.allowed()[move]:
        move = Move.DESK
    if move == Move.INFORM:
        return Decision("answer", tuple(belief.entries[:1]), by_policy=(situation, move))
    act: Act = "unknown" if move == Move.DESK else "clarify"
    entries = tuple(offerable[: situation.choices(move)])
    return Decision(act, entries, failed=not entries, by_policy=(situation, move))
