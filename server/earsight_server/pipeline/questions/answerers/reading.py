"""Reads the print in view, or quotes the part of it that was asked about."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from earsight_protos import earsight_pb2 as pb
from earsight_server.inference.sentence import as_sentence
from earsight_server.inference.sentence_encoder import SentenceEncoder
from earsight_server.inference.text_reader import TextReader
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.printed import quoting
from earsight_server.pipeline.questions.printed.page import Page
from earsight_server.runtime.runner import Runner

from .answerer import Answerer, Reply

NO_TEXT = "There is no text that I can read."
MAX_UNCHOSEN = 5  # Lines that are read out when none stands out.


class PrintAnswerer(Answerer):
    wants_still = True

    @property
    def runner(self) -> Runner[Any, Any]:
        return self.engine.model(TextReader).runner

    def page(self, asked: PreparedInquiry) -> Page:
        assert asked.inquiry.picture
        return Page(self.engine.model(TextReader), asked.inquiry.picture, self.tuning.print)


def _nothing_read(page: Page) -> Reply:
    return (
        Reply(page.advice, pb.OUTCOME_UNSURE) if page.advice else Reply(NO_TEXT, pb.OUTCOME_ABSENT)
    )


class Reading(PrintAnswerer):
    intent = Intent.READING

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        page = self.page(asked)
        for _ in page.read():
            yield Reply(page.text)
        if text := " ".join(filter(None, [page.text, *page.codes()])):
            yield Reply(f"{text} {page.advice}".strip(), boxes=[each.box for each in page.lines])
        else:
            yield _nothing_read(page)


class Quoting(PrintAnswerer):
    @abstractmethod
    def choose(self, asked: PreparedInquiry, page: Page) -> tuple[str, list[int]]:
        """What to say if it was not found, or else nothing; and the lines to quote."""

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        page = self.page(asked)
        for _ in page.read():
            yield Reply("")
        if not page.lines:
            yield _nothing_read(page)
            return
        doubt, numbers = self.choose(asked, page)
        lines = [page.lines[number] for number in numbers]
        quoted = as_sentence(f"It says: {' '.join(each.text for each in lines)}") if lines else ""
        text = " ".join(filter(None, [doubt, quoted, page.advice]))
        outcome = pb.OUTCOME_UNSURE if doubt else pb.OUTCOME_ANSWERED
        yield Reply(text, outcome, [each.box for each in lines])


class Expiry(Quoting):
    intent = Intent.EXPIRY

    def choose(self, asked: PreparedInquiry, page: Page) -> tuple[str, list[int]]:
        found = quoting.expiry(page.texts)
        return "" if found else "I can't find an expiry date in what I read.", found


class Total(Quoting):
    intent = Intent.TOTAL

    def choose(self, asked: PreparedInquiry, page: Page) -> tuple[str, list[int]]:
        found = quoting.total(page.texts)
        return "" if found else "I can't find a total in what I read.", found


class Ingredient(Quoting):
    """It never says that something is not there: the word may be unread, or go by another name."""

    intent = Intent.INGREDIENT

    def choose(self, asked: PreparedInquiry, page: Page) -> tuple[str, list[int]]:
        named = "" if re.search(r"ingredi|allerg", asked.target) else asked.target
        if named and (found := quoting.passage(page.texts, quoting.stem(named))):
            return "", found
        listed = quoting.passage(page.texts, f"{quoting.INGREDIENTS}|{quoting.ALLERGY}")
        if named:
            return f"I can't rule out {named}.", listed
        return "" if listed else "I can't find the ingredients in what I read.", listed


class Title(Quoting):
    intent = Intent.TITLE

    def choose(self, asked: PreparedInquiry, page: Page) -> tuple[str, list[int]]:
        return "", quoting.largest([each.height for each in page.lines])


class PrintedDetail(Quoting):
    intent = Intent.PRINTED_DETAIL

    def choose(self, asked: PreparedInquiry, page: Page) -> tuple[str, list[int]]:
        question, *meanings = self.engine.model(SentenceEncoder).encode(
            [asked.inquiry.question, *page.texts]
        )
        likeness = np.array(meanings) @ question
        if likeness.max() >= self.tuning.questions.same_topic_above:
            return "", [int(likeness.argmax())]
        return "I can't tell which line that is.", [*range(len(page.lines))][:MAX_UNCHOSEN]
