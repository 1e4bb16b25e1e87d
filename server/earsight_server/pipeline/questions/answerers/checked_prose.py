"""Has the VLM write about a picture, and checks each sentence before any of it is told."""

import re
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from earsight_server.inference.sentence import whole_sentences
from earsight_server.inference.vlm.model import Image
from earsight_server.pipeline.grounding.checking.check import CaptionCheck
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.pipeline.questions.inquiry import PreparedInquiry
from earsight_server.pipeline.questions.prose import Prose, last_sentence, of_the_scene
from earsight_server.runtime.scheduler import Priority

from .answerer import Reply, VlmAnswerer

WAIT_SECONDS = 0.005  # The longest that the VLM's thread stands idle before others get a turn.
VERDICT = re.compile(r"\W*(yes|no|yeah|nope|sure|ok|okay|true|false)\b", re.IGNORECASE)


class CheckedProse:
    """The witnesses work, and may have to be loaded, while the VLM's thread serves others."""

    def __init__(self, answerer: VlmAnswerer, asked: PreparedInquiry) -> None:
        assert asked.inquiry.picture
        self.text, self._chat, tuning = "", answerer.chat, answerer.tuning
        evidence = Evidence(
            answerer.engine, asked.inquiry.picture, Priority.LIVE, tuning=tuning.grounding
        )
        self._check, self._checker = (
            CaptionCheck(evidence, tuning.check),
            ThreadPoolExecutor(1, "check"),
        )
        self._checker.submit(self._check.prepare)

    def close(self) -> None:
        self._checker.shutdown(wait=False, cancel_futures=True)

    def begin_with(self, caption: str) -> Iterator[Reply]:
        self.text = yield from self._awaited(self._check.caption, caption)
        yield Reply(self.text)

    def write(self, seen: list[Image], question: str, prose: Prose) -> Iterator[Reply]:
        """Goes on from what has been told."""
        for sentence in self._sentences(seen, question, prose):
            if VERDICT.match(sentence):  # It has not been weighed against a blank picture.
                return
            true = (yield from self._awaited(self._check.further, sentence)) if sentence else ""
            self.text = f"{self.text} {true}".strip()
            yield Reply(self.text)
            if true != sentence:
                return  # The next may go on about what was cut.

    def _sentences(self, seen: list[Image], question: str, prose: Prose) -> Iterator[str]:
        """Each once it is whole, and nothing after any other token."""
        given, opening = 0, self.text
        for _ in self._chat.write(seen, question, prose, opening):
            new = whole_sentences(prose.text)[given:]
            given += len(new)
            yield from map(of_the_scene, new or [""])
        is_all = not (given or opening)  # An answer may be a single word.
        yield of_the_scene(last_sentence(prose.text) or prose.text * is_all)

    def _awaited(self, check: Callable[[str], str], text: str) -> Generator[Reply, None, str]:
        checked = self._checker.submit(check, text)
        while wait([checked], WAIT_SECONDS).not_done:
            yield Reply(self.text)
        return checked.result()
