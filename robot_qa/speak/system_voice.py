"""The operating system's voices, through pyttsx3."""

import tempfile
from pathlib import Path

import pyttsx3
import soundfile

from robot_qa.audio import Sound
from robot_qa.errors import RobotQAError

WORDS_A_MINUTE = 160
# espeak-ng's plain `cmn` voice reads tone numbers aloud, in English.
MANDARIN = "cmn-latn-pinyin"


class SystemVoice:
    provider = "pyttsx3 on the CPU"

    def __init__(self, name: str, speed: float) -> None:
        try:
            self._engine = pyttsx3.init()
        except (OSError, RuntimeError) as error:
            raise RobotQAError(f"pyttsx3 cannot start ({error}). Install espeak-ng.") from None
        wanted = name.lower() or MANDARIN
        voices = self._engine.getProperty("voices")
        voice = next(
            (v.id for v in voices if wanted in (v.id, v.id.rpartition("/")[2], v.name.lower())),
            None,
        )
        # pyttsx3 only tells a callback when a queued setting fails, so read it back.
        self._engine.setProperty("voice", voice)
        self._engine.setProperty("rate", round(WORDS_A_MINUTE * speed))
        self._engine.runAndWait()
        if voice is None or self._engine.getProperty("voice") != voice:
            raise RobotQAError(
                f"The system has no voice `{wanted}`. Install espeak-ng, or set system_voice under"
                " [speak] to one that `espeak-ng --voices` lists."
            )

    def render(self, spoken: str) -> Sound:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "speech.wav")
            self._engine.save_to_file(spoken, str(path))
            # runAndWait returns before espeak has written the file; this loop ends only after.
            self._engine.startLoop()
            self._engine.endLoop()
            return Sound(*soundfile.read(path, dtype="float32"))
