"""Utterances in, transcripts out."""

from threading import Event

import numpy as np

from robot_qa.audio import RATE, from_pcm
from robot_qa.bus.messages import Transcript, Utterance
from robot_qa.config import Config
from robot_qa.recognize import Recognizer
from robot_qa.services.station import Station


def serve(config: Config, stop: Event) -> None:
    recognizer = Recognizer(config)
    recognizer.feed(np.zeros(RATE // 10, np.float32))  # The first run is the slowest.
    recognizer.finish()
    with Station("recognize", config, stop, Utterance) as bus:

        def finish(last: Utterance) -> None:
            if text := recognizer.finish():
                bus.publish(Transcript(turn=last.turn, text=text, ended=last.time))

        unfinished: Utterance | None = None
        for piece in bus.messages():
            if isinstance(piece, Utterance):
                if unfinished and unfinished.turn != piece.turn:  # its end was lost
                    finish(unfinished)
                recognizer.feed(from_pcm(piece.pcm))
                unfinished = None if piece.final else piece
                if piece.final:
                    finish(piece)
