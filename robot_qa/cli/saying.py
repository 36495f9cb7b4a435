"""`say`."""

from argparse import Namespace

from robot_qa import limits
from robot_qa.config import Config
from robot_qa.robot import Robot


def say(config: Config, options: Namespace) -> None:
    limits.refuse_long(options.text)
    if options.show:
        from robot_qa.text.spoken_form import spoken_form

        print(spoken_form(options.text))
        return
    sound = Robot(config=config).speech(options.text.encode(errors="replace").decode())
    if options.wav:
        from robot_qa.audio.files import write_wav

        write_wav(options.wav, sound)
        return
    from robot_qa.audio.cards import play_once

    play_once(sound, config.audio)
