import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from robot_qa import RobotQAError
from robot_qa.audio import RATE, to_pcm
from robot_qa.audio.cards import RecordedCard
from robot_qa.audio.endpointing import LONGEST_UTTERANCE_S, Endpointer
from robot_qa.audio.files import read_speech
from robot_qa.audio.turns import TurnTaking
from robot_qa.audio.voice import FRAME, FRAME_S
from robot_qa.bus.messages import Play, Spoken, Utterance

SILENCE = np.zeros(2 * RATE, np.float32)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
@pytest.mark.parametrize(("rate", "gains"), [(8000, [1]), (44100, [1, 1]), (48000, [1, -1])])
def test_any_format_rate_and_channel_count_is_heard_alike(tmp_path, suffix, rate, gains):
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
    soundfile.write(tmp_path / f"a.{suffix}", np.outer(tone, gains), rate)
    samples = read_speech(tmp_path / f"a.{suffix}")
    assert len(samples) == pytest.approx(RATE, rel=0.02)
    assert np.abs(np.fft.rfft(samples, RATE)).argmax() == 440
    assert samples.std() == pytest.approx(0.21, abs=0.02)


def test_a_bad_sound_file_is_refused_by_name(tmp_path):
    soundfile.write(tmp_path / "long.flac", np.zeros(121 * 8000), 8000)
    (tmp_path / "text.wav").write_text("not sound")
    for name, cause in (("long.flac", "limit"), ("text.wav", "as sound"), ("no.wav", "No such")):
        with pytest.raises(RobotQAError, match=f"{name}.*{cause}"):
            read_speech(tmp_path / name)


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.4, 0.9]), st.sampled_from([1, 3, 30, 950])), max_size=8
    )
)
def test_utterances_are_whole_bounded_and_miss_no_speech(stretches):
    probabilities = [chance for chance, frames in stretches for _ in range(frames)] + [0] * 30
    endpointer, utterances, is_open = Endpointer(0.7), [], False
    for number, chance in enumerate(probabilities):
        if piece := endpointer.push(np.full(1, number, np.float32), chance):
            assert piece.first != is_open
            utterances += [[]] if piece.first else []
            utterances[-1] += piece.samples.tolist()
            is_open = not piece.final
    assert not is_open
    heard = [number for utterance in utterances for number in utterance]
    assert heard == sorted(set(heard))
    for utterance in utterances:
        assert len(utterance) == utterance[-1] - utterance[0] + 1
        assert len(utterance) * FRAME_S < LONGEST_UTTERANCE_S + FRAME_S
    speech = {at for at in range(len(probabilities) - 5) if min(probabilities[at : at + 5]) == 0.9}
    assert speech <= set(heard)


class Room:
    """Turn-taking on a virtual clock."""

    def __init__(self):
        self.card, self.now = RecordedCard(), 100.0
        self.turns = TurnTaking(self.card, 0.7)

    def hear(self, *sounds):
        samples, messages = np.concatenate(sounds), []
        for at in range(0, len(samples), FRAME):
            self.now += FRAME_S
            messages += self.turns.step(samples[at : at + FRAME], self.now)
        return messages

    def reply(self, turn, age=0, urgent=False):
        pcm = to_pcm(SILENCE[:turn])  # its length tells which was played
        self.turns.offer(
            Play(turn=turn, time=self.now - age, pcm=pcm, rate=RATE, last=True, urgent=urgent)
        )
        return self.hear(SILENCE[:FRAME])

    @property
    def played(self):
        return [len(sound.samples) for sound in self.card.played]


def test_the_first_syllable_survives(spoken):
    question = spoken("请问药房在哪里")
    pieces = Room().hear(SILENCE, question, SILENCE)
    assert to_pcm(question) in b"".join(piece.pcm for piece in pieces)
    assert [piece.final for piece in pieces].count(True) == 1


def test_the_robot_does_not_hear_itself(spoken):
    room = Room()
    room.reply(1)
    room.card.playing = True
    assert room.hear(spoken("请问药房在哪里")) == []
    room.card.playing = False
    assert room.hear(SILENCE) == [Spoken(turn=1)]


def test_stale_replies_are_dropped_but_never_an_emergency():
    room = Room()
    room.reply(5)
    room.reply(4)
    room.reply(6, age=60)
    room.reply(3, age=60, urgent=True)
    room.card.playing = True
    room.reply(7)
    assert room.played == [5, 3]


def test_a_reply_waits_for_the_patient_to_finish_and_an_emergency_does_not(spoken):
    room = Room()
    room.hear(spoken("请问药房在哪里")[:RATE])
    room.reply(1)
    assert room.played == []
    [cut] = room.reply(2, urgent=True)
    assert room.played[-1] == 2
    assert isinstance(cut, Utterance) and cut.final
