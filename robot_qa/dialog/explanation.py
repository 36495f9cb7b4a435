"""Why a question got its reply, for `ask --explain`."""

from typing import Any

from robot_qa.dialog.safety import Risk
from robot_qa.selection.selector import SCORES, Question, Selection


def explain(question: Question, risk: Risk, selection: Selection) -> dict[str, Any]:
    asked, evidence = question.respelled, selection.evidence
    candidates = zip(evidence.entries, selection.probabilities, evidence.scores, strict=True)
    weights = zip(asked.text, asked.attention[1:-1].tolist(), strict=True)
    return {
        "respelled": asked.text,
        "keywords": {each.text: round(each.weight, 3) for each in evidence.keywords[:5]},
        "attention": [(character, round(weight, 3)) for character, weight in weights],
        "risk": {kind: round(chance, 3) for kind, chance in risk._asdict().items()},
        "background": evidence.background,
        "candidates": [
            {
                "entry": entry.id,
                "question": entry.question,
                "probability": round(float(probability), 3),
                "scores": dict(zip(SCORES, scores.round(2).tolist(), strict=True)),
            }
            for entry, probability, scores in candidates
        ][:5],
    }
