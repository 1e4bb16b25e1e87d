"""Marks answers about named things as right, wrong or unsure."""

from collections import Counter
from typing import Any

from earsight_server.pipeline.grounding.evidence import Finding
from earsight_server.pipeline.grounding.sides import side_of
from earsight_server.pipeline.grounding.weighing import Verdict

MARKS = RIGHT, WRONG, UNSURE = "right", "wrong", "unsure"


def said_presence(finding: Finding) -> str | None:
    return {Verdict.PRESENT: "yes", Verdict.ABSENT: "no"}.get(finding.verdict)


def said_count(finding: Finding) -> str | None:
    is_counted = finding.objects or finding.verdict == Verdict.ABSENT
    return str(len(finding.objects)) if is_counted else None


def said_side(finding: Finding) -> str | None:
    """To name a second side is wrong, and so is to see nothing."""
    if finding.verdict == Verdict.UNSURE:
        return None
    boxes = [finding.place, *(each.box for each in finding.objects)]
    return " ".join(sorted({side_of(box) for box in boxes if box}))


def mark(said: str | None, truth: str) -> str:
    return UNSURE if said is None else RIGHT if said == truth else WRONG


def shares(marks: Counter[str]) -> dict[str, Any]:
    total = marks.total()
    return {"questions": total, **{name: round(marks[name] / total, 3) for name in MARKS}}
