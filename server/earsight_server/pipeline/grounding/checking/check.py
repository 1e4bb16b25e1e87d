"""Decides whether the witnesses bear a claim out, and what to say if nothing is left."""

import re
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, partial

from earsight_server.config.check_tuning import CheckTuning
from earsight_server.errors import MissingModel
from earsight_server.inference.choices import ChosenText
from earsight_server.inference.sentence import as_sentence
from earsight_server.media.box import WHOLE, Box
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.pipeline.grounding.lexicon import ACTION_PROMPTS, NOUN_PROMPTS, SPORTS
from earsight_server.pipeline.grounding.nouns import Noun, read_noun
from earsight_server.pipeline.grounding.opinion import Opinion
from earsight_server.pipeline.grounding.vocabulary import BACKGROUNDS, VOCABULARY, names

from .claims import Claim, Kind
from .grammar import has_verb
from .guesses import Guesses
from .mending import mended

# What harm is mistaken for. Without these rivals, any action would fit it better than a noun does.
HARMLESS = names("""person talking, person dancing, person playing sport, person exercising,
    person cooking, person working, person resting, hug, tool, musical instrument, sunset,
    stage with lights, busy street""")
FLOOR = Box(0.1, 0.5, 0.9, 1)
# The captioner goes on to name what a blur might be.
OF_A_BLUR = re.compile(r"An? (very )?blurr(y|ed) (image|photo|picture|view|close)")
# These tell nothing, or too much, to be said on the word of one witness.
NEVER_ALONE = {"blur", "shadow", "reflection", "smoke", *SPORTS}
NOTHING_CLEAR = "Nothing can be made out clearly."


class CaptionCheck:
    """Of sentences about one picture, on one thread. One look at the whole view ranks every
    word, and the detector is asked only where that leaves a doubt. Without the witnesses, a
    sentence passes as it is."""

    def __init__(self, evidence: Evidence, tuning: CheckTuning) -> None:
        self._evidence, self._tuning = evidence, tuning

    def prepare(self) -> None:
        """Does what needs no words, so that it can be done while they are being written."""
        with suppress(MissingModel):
            _ = self._view

    def awaited(self, draft: Future[str]) -> str:
        """Checks a caption that another thread is writing."""
        if not draft.done():
            self.prepare()
        return self.caption(draft.result())

    def caption(self, text: str) -> str:
        """Never nothing, unless it was given nothing."""
        try:
            rest = "" if OF_A_BLUR.match(text) else self._mended(text)
            return text and (rest or self._plain())
        except MissingModel:
            return text

    def further(self, sentence: str) -> str:
        """For a sentence that can be done without."""
        try:
            rest = self._mended(sentence)
        except MissingModel:
            return sentence
        return rest if rest == sentence or has_verb(rest) else ""  # "He." tells nothing.

    @cached_property
    def _view(self) -> tuple[Opinion, Opinion]:
        return self._evidence.among(NOUN_PROMPTS), self._evidence.among(ACTION_PROMPTS)

    def _mended(self, text: str) -> str:
        choices = text.choices if isinstance(text, ChosenText) else {}
        guesses = Guesses(choices, *self._view, self._tuning.words)
        return mended(text, partial(self._is_borne_out, guesses))

    def _is_borne_out(self, guesses: Guesses, claim: Claim) -> bool:
        if claim.kind == Kind.HARM:
            return self._is_plain_to_see(claim.noun)
        if claim.kind == Kind.THING:
            return guesses.is_beyond_doubt(claim) or self._is_there(claim.noun)
        return not guesses.is_guess(claim)

    def _is_plain_to_see(self, harm: Noun) -> bool:
        [view] = self._evidence.opinions([WHOLE], [harm.name, *HARMLESS])
        return view.lead([harm.name]) >= self._tuning.harm_lead

    def _is_there(self, noun: Noun) -> bool:
        evidence, tuning, own = self._evidence, self._tuning, sorted(noun.labels) or [noun.name]
        if not noun.labels:
            return evidence.opinions([WHOLE])[0].lead(own) >= -tuning.unboxed_within
        limits = tuning.people if own == ["person"] else tuning.things
        for best in evidence.detections.found(limits.candidate, own)[:1]:
            if best.score >= limits.sure or evidence.name(best.box).lead(own) >= -limits.box_within:
                return True
        if own == ["person"]:
            # It often misses someone who lies on the floor, who least of all must go untold.
            [floor] = evidence.opinions([FLOOR])
            stands_out = floor.prominence(own) >= tuning.floor_prominence
            return stands_out and floor.lead(own) >= -tuning.floor_within
        # The detector misses what it sees from a strange side, such as a car from above.
        return evidence.opinions([WHOLE])[0].lead(own) >= -tuning.view_within

    def _plain(self) -> str:
        """What both witnesses see, or else what the whole view is most like."""
        evidence, tuning = self._evidence, self._tuning
        sure = evidence.detections.found(tuning.plain_sure)
        large = [each for each in sure if each.box.area >= tuning.plain_area]
        for each in sorted(large, key=lambda each: -each.box.area)[: tuning.plain_boxes]:
            if evidence.name(each.box).lead([each.label]) >= -tuning.plain_within:
                noun, several = read_noun(each.label), sum(o.label == each.label for o in sure) > 1
                return as_sentence(
                    f"{noun.many} are in view" if several else f"{noun.one} is in view"
                )
        [view] = evidence.opinions([WHOLE])
        least = tuning.scenery_above if view.is_scenery else tuning.thing_above
        if view.logits[view.name] < least and (wider := self._view[0]).logits:
            view, least = wider, tuning.lexicon_above
        if view.name in NEVER_ALONE or view.logits[view.name] < least:
            return NOTHING_CLEAR
        # A road with small cars on it is most like an "empty road" too.
        noun = read_noun(view.name.removeprefix("empty "))
        if view.name in BACKGROUNDS or view.name not in VOCABULARY:
            return f"A view of {noun.one}."
        return as_sentence(f"{noun.one} is in view")
