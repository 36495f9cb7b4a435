"""Reads and writes sound files."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from robot_qa.audio import RATE, Samples, Sound
from robot_qa.errors import RobotQAError
from robot_qa.limits import AUDIO_S


def resampled(sound: Sound, rate: int = RATE) -> Samples:
    samples: Samples = soxr.resample(sound.samples, sound.rate, rate)
    return samples


def read_speech(path: Path) -> Samples:
    """As the robot hears it."""
    return resampled(read_sound(path))


def read_sound(path: Path) -> Sound:
    """A WAV, FLAC, Ogg or MP3 file at any rate and channel count."""
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            if file.frames > AUDIO_S * file.samplerate:
                raise RobotQAError(f"{path}: longer than the limit of {AUDIO_S} s. Shorten it.")
            channels, rate = file.read(dtype="float32", always_2d=True), file.samplerate
    except OSError as error:
        raise RobotQAError(f"{path}: {error.strerror}.") from None
    except soundfile.LibsndfileError as error:
        raise RobotQAError(
            f"{path}: cannot be read as sound ({error.error_string}) Use WAV, FLAC, Ogg or MP3."
        ) from None
    channels = np.nan_to_num(channels, posinf=0, neginf=0)
    mixed = channels.mean(axis=1)
    loudest = channels[:, np.square(channels).sum(axis=0).argmax()]
    # Channels in opposite phase cancel when they are mixed.
    cancelled = np.square(mixed).sum() < 0.1 * np.square(loudest).sum()
    return Sound(loudest if cancelled else mixed, rate)


def write_wav(path: Path, sound: Sound) -> None:
    with path.open("wb") as file:
        soundfile.write(file, sound.samples, sound.rate, "PCM_16", format="WAV")
