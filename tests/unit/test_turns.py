"""The real models and turn-taking, on a virtual clock, with the loudspeaker fed back."""

import copy

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.simulation import Simulation
from robot_qa.audio import RATE, to_pcm
from robot_qa.audio.cards import RecordedCard
from robot_qa.audio.playback import BLOCK_S, QUIET
from robot_qa.audio.turns import TurnTaking
from robot_qa.bus.messages import (
    Alert,
    Button,
    Fault,
    Play,
    Presence,
    Response,
    Say,
    Spoken,
    Transcript,
    Utterance,
)
from robot_qa.config import ListenSettings
from robot_qa.dialog.live import LiveConversation
from robot_qa.knowledge import Part

PHARMACY, TOILET, CRY = "请问药房在哪里", "请问卫生间在哪里", "快来人啊，有人晕倒了"


@pytest.fixture
def lobby(robot, built):
    return Simulation(robot, lambda say: robot.speech(*say.parts * 2), echo=0.3)


def logged(lobby, kind):
    return [each for each in lobby.log if isinstance(each, kind)]


def outcomes(lobby):
    return [each.entry or each.act for each in logged(lobby, Response) if each.parts]


def test_a_complete_question_is_answered_before_its_turn_ends_and_only_once(lobby, spoken):
    lobby.hear(QUIET, spoken(PHARMACY), then_s=0.4, work_ahead=True)
    assert lobby.card.playback.busy and not logged(lobby, Response)
    lobby.hear(then_s=8)
    assert outcomes(lobby) == ["pharmacy"] and len(lobby.card.played) == 1
    assert len(logged(lobby, Spoken)) == 1


def test_half_a_question_is_waited_for(lobby, spoken):
    lobby.hear(spoken("我想问一下那个"), then_s=0.65)
    assert not lobby.card.played
    lobby.hear(spoken(TOILET), then_s=2)
    assert outcomes(lobby) == ["toilet"]


def test_a_patient_who_goes_on_stops_the_reply_and_is_heard_whole(lobby, spoken):
    lobby.hear(spoken(PHARMACY), then_s=0.6)
    assert lobby.card.playback.busy
    lobby.hear(spoken(CRY)[:RATE])
    assert not lobby.card.playback.busy
    lobby.hear(spoken(CRY)[RATE:], then_s=2)
    assert outcomes(lobby) == ["emergency"] and len(logged(lobby, Alert)) == 1
    assert logged(lobby, Transcript)[-1].text.startswith("请问")


def test_a_question_over_the_robot_replaces_its_answer(lobby, spoken):
    lobby.hear(spoken(PHARMACY), then_s=2)
    lobby.hear(spoken(TOILET)[: RATE * 3 // 4])
    assert lobby.card.playback.held
    lobby.hear(spoken(TOILET)[RATE * 3 // 4 :], then_s=8)
    assert outcomes(lobby) == ["pharmacy", "toilet"]
    assert [each.turn for each in logged(lobby, Spoken)] == [logged(lobby, Response)[-1].turn]


def test_the_answer_resumes_after_an_interruption_that_asks_nothing(lobby, spoken):
    lobby.hear(spoken(PHARMACY), then_s=2)
    lobby.hear(spoken("我想问一下那个"), then_s=8)
    assert outcomes(lobby) == ["pharmacy"] and len(lobby.card.played) == 1
    assert [each.turn for each in logged(lobby, Spoken)] == [logged(lobby, Response)[0].turn]


def test_an_emergency_notice_is_not_interrupted(lobby, spoken):
    lobby.hear(spoken(CRY), then_s=2)
    lobby.hear(spoken(TOILET), then_s=1)
    assert len(lobby.card.played) == 1 and not lobby.card.playback.held


def test_distant_talk_is_ignored_but_a_distant_cry_is_not(lobby, spoken):
    lobby.hear(spoken(PHARMACY) * 0.008, then_s=2)
    lobby.hear(spoken(CRY) * 0.008, then_s=2)
    assert outcomes(lobby) == ["emergency"]


def test_the_first_syllable_survives(lobby, spoken):
    lobby.hear(np.zeros(RATE, np.float32), spoken("不要去药房"), then_s=2)
    assert logged(lobby, Transcript)[-1].text.startswith("不")


def test_the_talk_button_holds_a_question_open_and_its_release_ends_it(robot, spoken):
    robot = copy.copy(robot)
    robot.config = replace(robot.config, listen=ListenSettings("invited"))
    lobby = Simulation(robot)
    lobby.hear(spoken(PHARMACY), then_s=2)
    lobby.send(Button(pressed=True))
    lobby.hear(spoken("我想问一下那个"), then_s=3)
    lobby.hear(spoken(TOILET))
    assert outcomes(lobby) == []
    lobby.send(Button(pressed=False))
    assert outcomes(lobby) == ["toilet"]


def act_for(talk, text, now, **fields):
    transcript = Transcript(turn=round(now * 1000), text=text, ended=now, **fields)
    return [each for each in talk.take(transcript, now) if isinstance(each, Response)][0].act


def test_a_wake_phrase_by_sound_or_a_presence_invites_replies_but_never_gates_a_cry(robot):
    config = replace(robot.config, listen=ListenSettings("invited", "小医小医"))
    talk = LiveConversation(robot.conversation, config)
    said = {100: PHARMACY, 110: "小姨小姨，" + PHARMACY, 120: TOILET, 200: TOILET, 210: "小一小一"}
    acts = [act_for(talk, text, now) for now, text in (said | {300: CRY, 400: TOILET}).items()]
    assert acts == ["ignore", "answer", "answer", "ignore", "greeting", "emergency", "ignore"]
    talk.take(Presence(present=True), 401)
    assert act_for(talk, TOILET, 402) == "answer"
    talk.take(Presence(present=False), 403)
    talk.take(Presence(present=True), 404)
    assert act_for(talk, "你再说一遍", 405) == "greeting"


def test_what_the_canceller_lets_through_is_ignored_but_no_cry_is_taken_for_it(robot):
    talk, phrases = LiveConversation(robot.conversation, robot.config), robot.config.fixed_phrases()
    talk.take(Say(time=99, parts=(Part("抽血请到二楼采血中心。有人晕倒了请按铃。"),)), 99)
    assert act_for(talk, "抽血请到二楼", 100, overlap="all") == "ignore"
    assert act_for(talk, "这里有人晕倒了", 101, overlap="all") == "emergency"
    talk.take(Say(time=102, parts=(Part(phrases["call_staff"]),), urgent=True), 102)
    assert act_for(talk, phrases["call_staff"], 103, overlap="all") == "ignore"


def test_an_expired_question_is_dropped_but_an_expired_emergency_alerts_once(robot):
    talk = LiveConversation(robot.conversation, robot.config)
    assert not talk.take(Transcript(turn=1, text=PHARMACY, ended=0), now=60)[0].parts
    cry = Transcript(turn=2, text="救命", ended=0)
    assert [*map(type, talk.take(cry, now=60))] == [Say, Alert, Response]
    assert [*map(type, talk.take(cry, now=62))] == [Say]


def test_someone_who_keeps_shouting_is_not_waited_for(robot):
    talk = LiveConversation(robot.conversation, robot.config)
    cries = [Transcript(turn=1, text="救命啊" * n, final=False, ended=n) for n in range(1, 6)]
    kinds = [type(each) for cry in cries for each in talk.take(cry, cry.ended)]
    assert kinds == [Say, Say, Say, Say, Alert, Response]


class Floor:
    """Turn-taking alone, with nothing behind it."""

    def __init__(self, config):
        self.card, self.now = RecordedCard(paced=False), 100.0
        self.turns = TurnTaking(self.card, config)

    def wait(self, seconds):
        messages = []
        for _ in range(round(seconds / BLOCK_S)):
            self.now += BLOCK_S
            messages += self.turns.step(self.card.read(), self.now)
        return messages

    def reply(self, turn, age=0, urgent=False):
        pcm = to_pcm(np.zeros(turn * RATE // 10))  # its length tells which was played
        play = Play(turn=turn, time=self.now - age, pcm=pcm, rate=RATE, last=True, urgent=urgent)
        self.turns.take(play, self.now)
        self.wait(0.02)

    @property
    def played(self):
        return [len(sound.samples) * 10 // RATE for sound in self.card.played]


def test_stale_replies_are_dropped_but_never_an_emergency_which_others_wait_for(config):
    floor = Floor(config)
    for turn, age, urgent in (
        (5, 0, 0),
        (4, 0, 0),
        (6, 60, 0),
        (3, 60, 1),
        (3, 0, 1),
        (4, 0, 1),
        (7, 0, 0),
    ):
        floor.reply(turn, age, bool(urgent))
    assert floor.played == [5, 3]
    floor.wait(1)
    assert floor.played == [5, 3, 7]


def test_an_unanswered_question_is_sent_again_and_the_patient_is_told(config, spoken):
    floor = Floor(config)
    floor.card.hear(spoken(PHARMACY))
    messages = floor.wait(16)
    pieces = [each for each in messages if isinstance(each, Utterance)]
    first_end = [piece.state for piece in pieces].index("end")
    assert pieces[-1].pcm == b"".join(piece.pcm for piece in pieces[: first_end + 1])
    assert [type(each) for each in messages if each not in pieces] == [Fault, Say]
    floor.turns.take(Say(turn=pieces[0].turn, parts=(), final=True), floor.now)
    assert floor.wait(5) == []


def test_speech_that_drowns_in_noise_gets_no_reply_unless_it_is_a_cry(lobby, spoken):
    hum = 0.02 * np.sin(np.arange(14 * RATE, dtype=np.float32) * 2 * np.pi * 150 / RATE)
    for text, gain in ((PHARMACY, 0.08), (CRY, 0.08), (TOILET, 0.8)):
        sound = hum.copy()
        sound[9 * RATE :][: len(spoken(text))] += gain * spoken(text)
        lobby.hear(sound)
        if text == CRY:
            lobby.hear(hum, hum)
    assert logged(lobby, Transcript)[0].distant and outcomes(lobby) == ["emergency", "toilet"]


@pytest.mark.parametrize(
    ("text", "sure", "garbled"),
    [("谢谢", "farewell", "ignore"), (CRY, "emergency", "emergency"), (TOILET, "answer", "answer")],
)
def test_what_the_recogniser_may_have_made_up_counts_only_if_it_is_plain(
    robot, config, text, sure, garbled
):
    talk = LiveConversation(robot.conversation, config)
    for turn, (confidence, act) in enumerate([(0.8, sure), (0.1, garbled)], 1):
        heard = Transcript(turn=turn, text=text, ended=1, confidence=confidence)
        assert talk.take(heard, 1)[-1].act == act
