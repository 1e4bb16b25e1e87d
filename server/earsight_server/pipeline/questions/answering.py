"""Answers one question, by the answerer of its intent."""

from collections.abc import Callable, Generator

from earsight_protos.statuses import MEANINGS, Code
from earsight_server.config.tuning import TUNING, Tuning
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.pipeline.view import CLEAR
from earsight_server.runtime.engine import Engine
from earsight_server.runtime.scheduler import Asker

from .answerers.answerer import answerer_for
from .chat import Chat
from .inquiry import Inquiry, PreparedInquiry
from .intents import intent_of


def answer(
    engine: Engine,
    inquiry: Inquiry,
    asker: Asker,
    wanted: Callable[[], bool],
    on_words: Callable[[str], object] | None = None,
    tuning: Tuning = TUNING,
) -> tuple[str, str]:
    """Blocks, and returns the whole text and the view's condition. It gives up with what it has as
    soon as it is no longer wanted."""
    shared = engine.model(SharedVlm)
    asked = PreparedInquiry.of(inquiry, shared.stock, tuning.view)
    answerer = answerer_for(intent_of(inquiry.question))(Chat(shared, tuning.wording))

    def steps() -> Generator[None, None, str]:
        told, words = "", answerer.words(asked)
        while wanted() and (text := next(words, None)) is not None:
            if text != told and on_words:
                on_words(text)
            told = text
            yield
        return told

    if not answerer.needs_view:
        *_, text = answerer.words(asked)
    elif asked.condition == Code.NO_PICTURE:
        text = "There is no picture."
    elif asked.condition != CLEAR:
        text = MEANINGS[asked.condition].text
    else:
        text = shared.runner.submit_steps(steps(), asker).result()
    return text, asked.condition
