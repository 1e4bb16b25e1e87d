"""Weighs yes against no. The VLM says yes to nearly anything, so a blank picture sets the bar."""

from collections.abc import Iterator

from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent

from .answerer import CANNOT_TELL, Reply, VlmAnswerer


class YesOrNo(VlmAnswerer):
    intent, takes_tiles = Intent.YES_OR_NO, True

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        seen = yield from self.look(asked)
        odds, blank = self.chat.odds(seen, _as_yes_or_no(asked.inquiry.question))
        yes, no = self.chat.tuning.yes_above, self.chat.tuning.no_below
        if odds > yes[0] and odds - blank > yes[1]:
            yield Reply("Yes.")
        else:
            yield Reply("No.") if odds < no[0] and odds - blank < no[1] else CANNOT_TELL


def _as_yes_or_no(question: str) -> str:
    question = question.strip().rstrip("?.! ")
    return f"{question[:1].upper()}{question[1:]}?\nAnswer yes or no."
