"""Trains the understanding head on the corpus."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

from export.encodings import encode_all
from export.lessons import NO_LABEL, Example, Lessons
from export.understanding_model import JointModel, Labelled, export_joint, train
from robot_qa.selection.encoder import ACTS
from robot_qa.selection.understanding import CLASSES, DOMAINS, LACKS, SLOTS
from robot_qa.selection.vocabulary import RESERVED, Vocabulary

EPOCHS, LED_IN = 12, 1200
# What a patient says between one question and a wholly new one.
LEAD_INS = ("那", "那", "那", "那个", "对了", "还有", "好的那", "哦那", "谢谢", "再问一下", "另外")


def bio(tags: list[int]) -> list[int]:
    """With the two marks."""
    labels = [0]
    for tag, run in groupby(tags):
        labels += [2 * tag - (at == 0) if tag else 0 for at, _ in enumerate(run)]
    return [*labels, 0]


def variations(lessons: Lessons) -> Iterator[Example]:
    """Few follow-ups and disease questions are written, so each comes with a second subject."""
    chance, phrasings = lessons.chance, [*chain(*lessons.spoken)]

    def subject(said: Example) -> slice:
        found = re.search("1+", "".join(map(str, said.tags)))
        return slice(*found.span()) if found else slice(0, 0)

    def names(phrasings: list[Example]) -> list[str]:
        return [name for each in phrasings if 1 < len(name := each.text[subject(each)]) < 8]

    of_diseases = [each for each in lessons.utterances if each.domain == DOMAINS.index("disease")]
    subjects = {"desk": names(phrasings), "disease": names(of_diseases)}
    for said in lessons.utterances:
        span, domain = subject(said), DOMAINS[said.domain]
        leans = domain == "desk" and said.lacks >= LACKS.index("aspect")
        if span.stop and (leans or domain == "disease"):
            name = chance.choice(subjects[domain])
            text = said.text[: span.start] + name + said.text[span.stop :]
            tags = [*said.tags[: span.start], *[1] * len(name), *said.tags[span.stop :]]
            yield said._replace(text=text, tags=tags)
    whole = [each for each in phrasings if each.lacks == 0 and each.tags and len(each.text) < 14]
    for said in chance.sample(whole, LED_IN):
        lead = chance.choice(LEAD_INS)
        yield said._replace(text=lead + said.text, tags=[*[0] * len(lead), *said.tags])


def examples(lessons: Lessons) -> list[Example]:
    said = [*lessons.classified(), *map(lessons.misheard, variations(lessons))]
    # The rarest acts are the shortest, where one misheard character matters most.
    brief = [each for each in lessons.utterances if 0 < each.act <= ACTS.index("farewell")]
    said += [lessons.misheard(each) for each in 2 * brief]
    # An entry's question is read for its subject too.
    return said + [each for each in chain(*lessons.written) if each.tags]


def labelled(said: list[Example], models: Path) -> list[Labelled]:
    rows = []
    for each, reading in zip(said, encode_all([each.text for each in said], models), strict=True):
        classes = {name: getattr(each, name) for name in CLASSES}
        slots = bio([*each.tags][: len(reading.text)]) if each.tags else ()
        known = {name: label for name, label in classes.items() if label != NO_LABEL}
        rows.append(Labelled(reading.tokens, reading.brief_states, known, slots))
    return rows


def fit_understanding(lessons: Lessons, models: Path) -> None:
    rows = labelled(examples(lessons), models)
    vocabulary, width = Vocabulary.load(models / "vocabulary.json"), rows[0].states.shape[1]
    counts = [len(each) + RESERVED for each in (vocabulary.characters, vocabulary.sounds)]
    sizes = {name: len(classes) for name, classes in CLASSES.items()}
    model = JointModel(counts, width, sizes, len(SLOTS))
    train(model, rows, EPOCHS)
    export_joint(model, width, models / "understanding.onnx")
