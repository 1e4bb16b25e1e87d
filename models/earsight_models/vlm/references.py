"""Chooses, among a video's captions, those that say what one frame shows.

People captioned whole videos, with sound. The stock model's own caption of the frame, the draft, is
the only witness to the frame itself.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from earsight_models.scores.captions import words
from earsight_server.inference.sentence import is_peopled

MIN_WORDS, MAX_WORDS = 5, 14
MIN_VIDEOS = 4  # A word that fewer videos use is mostly a name or a misspelling.
MAX_ODD_PAIRS = 1  # Pairs of words that no other video has: more are mostly bad grammar.
MIN_RARITY = 4.5  # Of its words together, in nats. "A man is talking to a woman" fits any film.
MIN_WORTH = 0.5  # As a share of the best caption's.
DRAFT_SUPPORT = 0.5
DETAIL_SUPPORT = 0.3
UNSUPPORTED = -0.15

# What is heard, what takes several shots, what is vague, and talk of the video itself.
UNSEEN = re.compile(
    r"\b(about|how|(explain|discuss|describ|narrat|review|demonstrat|introduc|comment|report)\w*"
    r"|says?|saying|tell\w*|asks?|giv\w+ (a )?(tips|information)|voice|audio|music|songs?|language"
    r"|then|while|after|before|something|things?|stuff|some|various|different|beautiful|very"
    r"|videos?(?! game)|clips?|scenes?|footage|trailer|movie|film|shown|shows|showing|there|this"
    r"|that|s|being|displayed|depicted|tv|show|funny|colou?r|dress(?= (man|men)))\b"
)
OPENING = re.compile(r"(an?|two|three|four|several|people|men|women|children|kids|cars)\b")
DETAIL = re.compile(
    r"black|white|red|blue|green|yellow|pink|purple|orange|brown|gr[ae]y|blonde|shirt|suit|jacket"
    r"|glasses|hat|table|room|kitchen|street|road|stage|field|beach|desk|couch|chair|floor"
)


def of_still(captions: Sequence[str]) -> list[str]:
    """All that are brief, written as a video's are, since each is true of the frame."""
    plain = sorted((words(caption) for caption in captions), key=len)
    brief = [each for each in plain if len(each) <= MAX_WORDS] or plain[:1]
    return [f"{' '.join(each).capitalize()}." for each in brief]


class References:
    def __init__(self, videos: Sequence[Sequence[str]]) -> None:
        """Takes each training video's captions."""
        self._total = len(videos)
        self._videos: Counter[Sequence[str]] = Counter()
        for captions in videos:
            plain = [words(caption) for caption in captions]
            self._videos.update({part for each in plain for part in [*each, *pairwise(each)]})

    def ranked(self, captions: Sequence[str], draft: str) -> list[str]:
        """Sentences to learn for the frame, best first. The draft is among them if people bear it
        out, or if it shows nobody: few of their captions teach that a place can be empty."""
        plain = {" ".join(words(caption)) for caption in captions}
        users = Counter(word for text in plain for word in set(text.split()))
        seen = set(words(draft))
        rarity = self._rarity

        def worth(text: str) -> float:
            total = 0.0
            for word in sorted(set(text.split())):
                support = math.sqrt((users[word] - 1) / len(plain)) + DRAFT_SUPPORT * (word in seen)
                support += DETAIL_SUPPORT * bool(DETAIL.fullmatch(word))
                total += (support or UNSUPPORTED) * rarity(word)
            return total / math.sqrt(len(text.split()))

        peopled = is_peopled(draft)
        worths = {t: worth(t) for t in plain if self._is_visual(t) and peopled == is_peopled(t)}
        least = MIN_WORTH * max(worths.values(), default=0)
        best = sorted(worths, key=lambda text: (-worths[text], text))
        sentences = [f"{text.capitalize()}." for text in best if worths[text] > least]
        borne_out = sum(rarity(word) * (1 if users[word] else -1) for word in sorted(seen)) > 0
        if not sentences or ((borne_out or not peopled) and '"' not in draft):
            sentences.insert(1 if peopled else 0, draft)
        return sentences

    def _rarity(self, word: str) -> float:
        return math.log(self._total / max(self._videos[word], 1))

    def _is_visual(self, text: str) -> bool:
        return (
            MIN_WORDS <= len(text.split()) <= MAX_WORDS
            and bool(OPENING.match(text))
            and not UNSEEN.search(text)
            and sum(map(self._rarity, set(text.split()))) >= MIN_RARITY
            and all(self._videos[word] >= MIN_VIDEOS for word in text.split())
            and sum(self._videos[pair] < 2 for pair in pairwise(text.split())) <= MAX_ODD_PAIRS
        )
