import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from robot_qa import RobotQAError
from robot_qa.audio import RATE
from robot_qa.audio.endpointing import LONGEST_UTTERANCE_S, Endpointer
from robot_qa.audio.files import read_speech
from robot_qa.audio.voice import FRAME_S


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


def utterances_of(frames, endpointer):
    """Each frame is (probability, amplitude), and its one sample tells its number."""
    utterances, is_open = [], False
    for number, (chance, amplitude) in enumerate(frames):
        frame = np.array([amplitude, number * 1e-12], np.float32)
        for piece in endpointer.push(frame, chance):
            assert (piece.offset == 0) != is_open
            utterances += [] if is_open else [[]]
            assert piece.offset == 2 * len(utterances[-1])
            utterances[-1] += (piece.samples[1::2] * 1e12).round().astype(int).tolist()
            is_open = piece.state != "end"
    assert not is_open
    return utterances


QUIET, SPEECH = (0, 1e-4), (0.9, 0.1)


@given(
    st.lists(
        st.tuples(st.sampled_from([QUIET, (0.4, 0.1), SPEECH]), st.sampled_from([1, 3, 20, 45])),
        max_size=40,
    )
)
def test_utterances_are_in_order_bounded_and_miss_no_speech(stretches):
    # Real speech dips between its syllables.
    frames = [f for frame, count in stretches for f in [*[frame] * count, *[QUIET] * (count // 4)]]
    utterances = utterances_of([*frames, *[QUIET] * 40], Endpointer(1.2))
    heard = [number for utterance in utterances for number in utterance]
    assert heard == sorted(set(heard))
    assert all(len(each) * FRAME_S < LONGEST_UTTERANCE_S + FRAME_S for each in utterances)
    speech = {at for at in range(len(frames)) if frames[at : at + 5] == [SPEECH] * 5}
    assert speech <= set(heard)


def test_distant_talk_is_no_part_of_a_near_question():
    distant = [(0.9, 0.002)] * 60
    frames = [*[QUIET] * 50, *distant, *[SPEECH] * 30, *distant[:35], *[QUIET] * 40]
    _, question = utterances_of(frames, Endpointer(1.2))
    assert (question[0], question[-1]) == (110, 142)
