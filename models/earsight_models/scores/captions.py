"""BLEU, METEOR, ROUGE-L and CIDEr-D, by coco-caption's own code. All are given x100."""

import logging
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean

from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

from earsight_models.data.published import opened_json
from earsight_server.errors import BadInput, BadSetup

log = logging.getLogger(__name__)
Scores = dict[str, float | None]
References = Sequence[Sequence[str]]
BLEUS = ("bleu_1", "bleu_2", "bleu_3", "bleu_4")


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def read_captions(path: Path) -> dict[str, list[str]]:
    with opened_json(path, "a JSON object of names and their captions") as table:
        found = {
            name: [_line(text) for text in ([texts] if isinstance(texts, str) else texts)]
            for name, texts in table.items()
        }
    if not found or not all(found.values()):
        raise BadInput(f"{path} has no clips, or one with no caption")
    return found


def _plain(text: str) -> str:
    return " ".join(words(text))


def _line(text: str) -> str:
    """Java knows more line breaks than the library does, and `|||` is METEOR's separator."""
    return " ".join(text.replace("|", " ").split())


def _keyed(
    references: References, captions: Sequence[str]
) -> tuple[dict[int, list[str]], dict[int, list[str]]]:
    return dict(enumerate(map(list, references))), {i: [text] for i, text in enumerate(captions)}


def _cider(references: References, captions: Sequence[str]) -> float:
    if not any(text for texts in references for text in texts):  # The library would raise.
        return 0.0
    return 100 * float(Cider().compute_score(*_keyed(references, captions))[0])


def caption_scores(references: References, captions: Sequence[str]) -> dict[str, float]:
    """Quick, and without Java: CIDEr, the share of distinct captions, and their mean length."""
    plain = [_plain(text) for text in captions]
    return {
        "cider": _cider([[_plain(text) for text in texts] for texts in references], plain),
        "distinct": len(set(plain)) / len(plain),
        "words": mean(len(text.split()) for text in plain),
    }


def agreement(references: References, captions: Sequence[str]) -> dict[str, float]:
    """ROUGE-L, and how many in 100 captions are one of their references, word for word."""
    truth, plain = [list(map(_plain, texts)) for texts in references], list(map(_plain, captions))
    return {
        "rouge_l": 100 * float(Rouge().compute_score(*_keyed(truth, plain))[0]),
        "same": 100 * mean(text in texts for text, texts in zip(plain, truth, strict=True)),
    }


class _Meteor(Meteor):
    """Aligns each pair once: dense scoring meets the same ones at every threshold."""

    def __init__(self) -> None:
        super().__init__()
        self._known: dict[tuple[str, ...], str] = {}

    def _stat(self, caption: str, references: Sequence[str]) -> str:
        if (key := (caption, *references)) not in self._known:
            self._known[key] = super()._stat(caption, references)
        return self._known[key]


class Scorer:
    def __init__(self) -> None:
        self._meteor = _Meteor() if shutil.which("java") else None
        if not self._meteor:
            log.warning(
                "Java is not installed, so there is no METEOR or SODA, and a plainer tokeniser "
                "stands in for the reference one, which can move the other scores a little."
            )

    @property
    def has_java(self) -> bool:
        return self._meteor is not None

    def tokenised(self, texts: Iterable[str]) -> dict[str, str]:
        """Each text, as it is scored."""
        distinct = list(dict.fromkeys(texts))
        if not self.has_java:
            return {text: _plain(text) for text in distinct}
        lines = {text: [{"caption": _line(text)}] for text in distinct}
        found = PTBTokenizer().tokenize(lines)
        if len(found) < len(distinct):
            raise BadSetup("Java could not run the reference tokeniser")
        return {text: found[text][0] for text in distinct}

    def meteors(self, references: References, captions: Sequence[str]) -> list[float] | None:
        """One for each tokenised caption, from 0 to 1."""
        return self._meteor and self._meteor.compute_score(*_keyed(references, captions))[1]

    def of_tokenised(self, references: References, captions: Sequence[str]) -> Scores:
        both = _keyed(references, captions)
        bleus, _ = Bleu(len(BLEUS)).compute_score(*both, verbose=0)
        return {
            **{name: 100 * bleu for name, bleu in zip(BLEUS, bleus, strict=True)},
            "meteor": self._meteor and 100 * self._meteor.compute_score(*both)[0],
            "rouge_l": 100 * float(Rouge().compute_score(*both)[0]),
            "cider": _cider(references, captions),
        }

    def __call__(self, references: References, captions: Sequence[str]) -> Scores:
        tokens = self.tokenised([*captions, *(text for texts in references for text in texts)])
        truth = [[tokens[text] for text in texts] for texts in references]
        return self.of_tokenised(truth, [tokens[text] for text in captions])
