"""Describes the view. It opens with the caption, which is truer than the stock model's own.

Each sentence is checked before any of it is told, since words cannot be taken back.
"""

from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

from earsight_server.inference.sentence import whole_sentences
from earsight_server.inference.text_reader import TextReader
from earsight_server.inference.vlm.model import Image
from earsight_server.pipeline.grounding.checking.check import CaptionCheck
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.intents import Intent
from earsight_server.pipeline.questions.printed.page import Page
from earsight_server.pipeline.questions.prose import Prose, last_sentence, of_the_scene
from earsight_server.runtime.scheduler import Priority

from .answerer import Reply, VlmAnswerer

WAIT_SECONDS = 0.005  # The longest that the VLM's thread stands idle before others get a turn.


class Description(VlmAnswerer):
    intent = Intent.DESCRIPTION

    def replies(self, asked: PreparedInquiry) -> Iterator[Reply]:
        picture = asked.inquiry.picture
        assert picture
        check = CaptionCheck(
            Evidence(self.engine, picture, Priority.LIVE, tuning=self.tuning.grounding),
            self.tuning.check,
        )
        # The witnesses work, and may have to be loaded, while the VLM's thread serves others.
        checker = ThreadPoolExecutor(1, "check")
        try:
            checker.submit(check.prepare)
            draft, image = self.chat.caption(asked)
            text = yield from _awaited(checker.submit(check.caption, draft), "")
            yield Reply(text)
            if asked.inquiry.brief:
                return
            for sentence in self._further(image, text):
                if sentence:
                    true = yield from _awaited(checker.submit(check.further, sentence), text)
                    text = f"{text} {true}".strip()
                yield Reply(text)
                if sentence and true != sentence:
                    break  # The next may go on about what was cut.
        finally:
            checker.shutdown(wait=False, cancel_futures=True)
        if asked.inquiry.detail:
            page = Page(self.engine.model(TextReader), picture, self.tuning.print)
            for _ in page.read():
                yield Reply(f"{text} It says: {page.text}" if page.text else text)

    def _further(self, image: Image, caption: str) -> Iterator[str]:
        """Each sentence once it is whole, and nothing after any other token."""
        given, prose = 0, Prose(2, False, self.tuning.wording)
        for _ in self.chat.write([image], "Describe this image.", prose, caption):
            new = whole_sentences(prose.text)[given:]
            given += len(new)
            yield from map(of_the_scene, new or [""])
        yield of_the_scene(last_sentence(prose.text))


def _awaited(checked: Future[str], told: str) -> Generator[Reply, None, str]:
    while wait([checked], WAIT_SECONDS).not_done:
        yield Reply(told)
    return checked.result()
