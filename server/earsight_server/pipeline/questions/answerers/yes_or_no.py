"""Weighs yes against no. The VLM says yes to nearly anything, so a blank picture sets the bar."""

import re
from collections.abc import Iterator

from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

from .answerer import CANNOT_TELL, Answerer


class YesOrNo(Answerer):
    intent = Intent.YES_OR_NO

    def words(self, asked: PreparedInquiry) -> Iterator[str]:
        seen = yield from self.chat.look(asked)
        odds, blank = self.chat.odds(seen, _as_yes_or_no(asked.inquiry.question))
        yes, no = self.chat.tuning.yes_above, self.chat.tuning.no_below
        if odds > yes[0] and odds - blank > yes[1]:
            yield "Yes."
        else:
            yield "No." if odds < no[0] and odds - blank < no[1] else CANNOT_TELL


def _as_yes_or_no(question: str) -> str:
    question = question.strip().rstrip("?.! ")
    is_about_presence = re.match(r"(is|are) (there|any)|(do|can) you see", question, re.IGNORECASE)
    if is_about_presence and not re.search(r"\b(image|picture|photo)\b", question):
        question += " in the image"
    return f"{question[:1].upper()}{question[1:]}?\nAnswer yes or no."
