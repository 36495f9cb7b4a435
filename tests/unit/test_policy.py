import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robot_qa.bus.messages import Transcript
from robot_qa.dialog.live import LiveConversation
from robot_qa.policy import Move, Situation, by_rules, learning
from robot_qa.policy.learning import Learner, PolicyStore
from robot_qa.policy.network import PolicyNetwork
from robot_qa.policy.simulator import Step, load_patients, simulate, trial
from robot_qa.policy.training import improve
from robot_qa.shipped import MODELS

PATIENTS = load_patients(MODELS)
UNSURE = Situation((0.5, 0.1), False)


def untrained():
    network = PolicyNetwork.random(np.random.default_rng(1))
    network.actor.weights[-1][[Move.REQUEST, Move.OFFER]] = 2, -1
    return network


@given(st.lists(st.floats(0, 1), max_size=8), st.booleans(), st.integers(0, 99))
def test_any_network_keeps_to_the_allowed_moves(chances, sure, seed):
    situation = Situation(tuple(sorted(chances, reverse=True)), sure)
    move = PolicyNetwork.random(np.random.default_rng(seed))(situation)
    assert (move != Move.INFORM or sure) and situation.choices(move) <= min(len(chances), 3)


def test_actor_critic_learns_from_nothing_to_serve_as_well_as_the_rules():
    network = untrained()
    before = trial(network, PATIENTS, count=1000)
    improve(network, PATIENTS, random.Random(0), 120)
    after, rules = (trial(each, PATIENTS, count=1000) for each in (network, by_rules))
    assert after.reward > before.reward and after.success > rules.success - 0.04


def test_a_new_policy_replaces_the_old_only_by_winning(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "TRIAL_TALKS", 1000)
    store, chance = PolicyStore(tmp_path), random.Random(0)
    store.keep([step for _ in range(50) for step in simulate(by_rules, PATIENTS, chance).steps])
    untrained().save(store.learnt)
    assert store.learn() and not store.steps()
    won = store.learnt.read_bytes()
    sure = Situation((0.99, 0.03), True)
    store.keep([Step(sure, Move.OFFER, 1000), Step(sure, Move.INFORM, -1000)])
    assert not store.learn() and store.learnt.read_bytes() == won


def test_a_live_talk_is_kept_as_numbers_with_the_papers_rewards(robot, config):
    learner = Learner(config.state)
    live = LiveConversation(robot.conversation, config, learner)
    for at, text in enumerate(["药房怎么走", "不对", "厕所在哪儿", "谢谢再见"], 100):
        live.take(Transcript(turn=at * 1000, text=text, ended=at), at)
    live.take(None, 1000)
    learner.work()
    steps = PolicyStore(config.state).steps()
    assert [(each.move, each.reward) for each in steps] == [(Move.INFORM, -10), (Move.INFORM, 10)]
    [file] = config.state.rglob("*.*")
    assert file.read_bytes().isascii() and b'"' not in file.read_bytes()


@pytest.mark.slow
def test_enough_turns_start_a_lesson_whose_winner_is_taken_up(tmp_path):
    store = PolicyStore(tmp_path)
    store.keep([Step(UNSURE, Move.CHECK, 0)] * learning.LESSON_STEPS)
    untrained().save(store.learnt)
    learner = Learner(tmp_path)
    before = trial(learner, PATIENTS, count=500)
    learner.note("request", (UNSURE, Move.CHECK))
    learner.end_talk()
    learner.work()
    assert not store.steps() and trial(learner, PATIENTS, count=500).beats(before)


def test_damage_is_survived_and_one_command_resets_it_all(cli, config, config_file):
    config_file.write_text(config_file.read_text() + "dialog.learn = true")
    store = PolicyStore(config.state)
    store.keep([Step(UNSURE, Move.CHECK, 0)])
    [file] = store.folder.iterdir()
    file.write_bytes(file.read_bytes() + b"\n[[[0.5")
    store.keep([Step(UNSURE, Move.DESK, 0)])
    store.learnt.write_bytes(b"PK\x03\x04rubbish")
    assert store.policy()(Situation((0.99,), True)) == Move.INFORM
    assert "2 decisions" in cli("policy", "status").stdout
    assert "as shipped" in cli("policy", "reset").stdout and not store.folder.exists()
