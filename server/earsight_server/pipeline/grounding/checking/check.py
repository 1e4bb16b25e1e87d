"""Decides whether the witnesses bear a claim out, and what to say if nothing is left."""

from concurrent.futures import Future
from contextlib import suppress

from earsight_server.config.check_tuning import CheckTuning
from earsight_server.errors import MissingModel
from earsight_server.inference.sentence import as_sentence
from earsight_server.media.box import WHOLE, Box
from earsight_server.pipeline.grounding.evidence import Evidence
from earsight_server.pipeline.grounding.nouns import Noun, read_noun
from earsight_server.pipeline.grounding.vocabulary import BACKGROUNDS, names

from .claims import Claim
from .grammar import has_verb
from .mending import mended

# What harm is mistaken for. Without these rivals, any action would fit it better than a noun does.
HARMLESS = names("""person talking, person dancing, person playing sport, person exercising,
    person cooking, person working, person resting, hug, tool, musical instrument, sunset,
    stage with lights, busy street""")
FLOOR = Box(0.1, 0.5, 0.9, 1)
UNCOUNTED = {"asphalt", "grass", "water", "snow"}
NOTHING_CLEAR = "Nothing can be made out clearly."


class CaptionCheck:
    """Of sentences about one picture, on one thread. The detector is asked first, and the dearer
    image-text model only where that leaves a doubt. Without them, a sentence passes as it is."""

    def __init__(self, evidence: Evidence, tuning: CheckTuning) -> None:
        self._evidence, self._tuning = evidence, tuning

    def prepare(self) -> None:
        """Does what needs no words, so that it can be done while they are being written."""
        with suppress(MissingModel):
            _ = self._evidence.detections

    def awaited(self, draft: Future[str]) -> str:
        """Checks a caption that another thread is writing."""
        if not draft.done():
            self.prepare()
        return self.caption(draft.result())

    def caption(self, text: str) -> str:
        """Never nothing, unless it was given nothing."""
        try:
            return text and (mended(text, self._is_borne_out) or self._plain())
        except MissingModel:
            return text

    def further(self, sentence: str) -> str:
        """For a sentence that can be done without."""
        try:
            rest = mended(sentence, self._is_borne_out)
        except MissingModel:
            return sentence
        return rest if rest == sentence or has_verb(rest) else ""  # "He." tells nothing.

    def _is_borne_out(self, claim: Claim) -> bool:
        return self._is_plain_to_see(claim.noun) if claim.alarming else self._is_there(claim.noun)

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
            return evidence.opinions([FLOOR])[0].lead(own) >= -tuning.floor_within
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
        if view.logits[view.name] < (
            tuning.scenery_above if view.is_scenery else tuning.thing_above
        ):
            return NOTHING_CLEAR
        if view.name in UNCOUNTED:
            return f"A view of {view.name}."
        if view.name in BACKGROUNDS:
            # A road with small cars on it is most like an "empty road" too.
            return f"A view of {read_noun(view.name.removeprefix('empty ')).one}."
        return as_sentence(f"{read_noun(view.name).one} is in view")
