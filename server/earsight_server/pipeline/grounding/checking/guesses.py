"""Tells the words that a captioner guessed from those that it saw. Plain policy.

Neither its own chance for a word nor the word's rank in the whole view tells much alone: a true
word shares its chance with its synonyms, and a small thing ranks low. A guess is low in both.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from earsight_server.config.check_tuning import WordLimits
from earsight_server.inference.choices import Choice
from earsight_server.pipeline.grounding.lexicon import PLACES, SPORTS, alike
from earsight_server.pipeline.grounding.opinion import Opinion
from earsight_server.pipeline.grounding.vocabulary import PERSON

from .claims import TOO_SMALL, Claim, Kind, thing

# Someone may need help, so these are told on the captioner's word alone.
ALWAYS_TOLD = {"lying", "falling", "floor", "ground"}


@dataclass(frozen=True)
class Guesses:
    """Of one sentence. The opinions are on the whole view. Any of the three may be empty."""

    choices: Mapping[str, Choice]
    nouns: Opinion
    actions: Opinion
    limits: WordLimits

    def is_guess(self, claim: Claim) -> bool:
        limits, rank, choice = self.limits, self._rank(claim), self.choices.get(claim.word)
        chance = choice.chance if choice else limits.unknown_chance
        if rank and claim.noun.name in SPORTS:  # Unlike things, two are never in one view.
            return max(SPORTS, key=self.nouns.logits.__getitem__) not in alike(claim.noun.name)
        if claim.word in ALWAYS_TOLD or chance >= limits.sure_chance:
            return False
        rank = rank or limits.unknown_rank
        return rank > limits.sure_rank and rank / chance**2 > self._most_doubt(claim)

    def is_beyond_doubt(self, claim: Claim) -> bool:
        """Of a thing. Its writer's chance is that of all its names: a man, or else a person."""
        rank, choice, labels = self._rank(claim), self.choices.get(claim.word), claim.noun.labels
        if not (rank and choice):
            return False
        rivals = ((thing([word]), chance) for word, chance in choice.rivals.items())
        same = (chance for noun, chance in rivals if noun and noun.labels & labels)
        most = self.limits.person_doubt if PERSON in labels else self.limits.thing_doubt
        return rank / max(sum(same), choice.chance) ** 2 <= most

    def _most_doubt(self, claim: Claim) -> float:
        limits = self.limits
        if claim.is_subject:
            return limits.subject_doubt
        if claim.kind == Kind.ACTION:
            return limits.action_doubt
        return limits.place_doubt if claim.noun.name in PLACES else limits.noun_doubt

    def _rank(self, claim: Claim) -> int | None:
        opinion = self.actions if claim.kind == Kind.ACTION else self.nouns
        names = {*claim.noun.labels, *alike(claim.noun.name)}.intersection(opinion.logits)
        return opinion.rank(names) if names - TOO_SMALL else None
