"""Why a question got its reply, for `ask --explain`."""

from typing import Any

from robot_qa.dialog.safety import Risk
from robot_qa.dialog.state import Belief
from robot_qa.selection.selector import SCORES, Question
from robot_qa.selection.understanding import CLASSES, likeliest


def explain(question: Question, risk: Risk, belief: Belief) -> dict[str, Any]:
    asked, said = question.respelled, question.understood
    evidence = belief.selection.evidence if belief.selection else None
    weights = zip(asked.text, asked.attention[1:-1].tolist(), strict=True)
    return {
        "respelled": asked.text,
        "understood": {name: likeliest(getattr(said, name)) for name in CLASSES}
        | {"subject": belief.topic.subject, "aspect": belief.topic.aspect},
        "keywords": {k.text: round(k.weight, 3) for k in evidence.keywords[:5]} if evidence else {},
        "attention": [(character, round(weight, 3)) for character, weight in weights],
        "risk": {kind: round(chance, 3) for kind, chance in risk._asdict().items()},
        "background": evidence.background if evidence else [],
        "candidates": [
            {
                "entry": entry.id,
                "question": entry.question,
                "probability": round(float(belief.probabilities[at]), 3),
                "scores": dict(zip(SCORES, evidence.scores[at].round(2).tolist(), strict=True))
                if evidence
                else {},
            }
            for at, entry in enumerate(belief.entries[:5])
        ],
    }
