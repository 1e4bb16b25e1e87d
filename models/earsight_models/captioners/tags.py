"""SCN's semantic tags: a linear SVM for each frequent word, with Platt's sigmoid."""

from collections import Counter
from collections.abc import Callable, Sequence

import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor, nn

from earsight_models.data.words import split_words

FOLDS = 4
PENALTY = 0.01  # scikit-learn's C.


def tag_targets(captions: Sequence[Sequence[str]], count: int) -> Tensor:
    """(clips, count): whether any of a clip's captions has each of the most frequent words."""
    said = [{word for caption in each for word in split_words(caption)} for each in captions]
    counts = Counter(word for words in said for word in sorted(words - ENGLISH_STOP_WORDS))
    tags = [word for word, _ in counts.most_common(count)]
    targets = torch.tensor([[float(tag in words) for tag in tags] for words in said])
    return nn.functional.pad(targets, (0, count - len(tags)))


def fit_tags(tagger: nn.Linear, images: Tensor, targets: Tensor) -> Tensor:
    """Returns each clip's tags from SVMs that have not seen it. Those of the tagger itself would
    be near perfect on these clips, and the decoder would learn to trust them too far."""
    margins, fold = torch.zeros_like(targets), torch.arange(len(images)) % FOLDS
    for held in (fold == number for number in range(FOLDS)):
        weight, bias = _svm(images[~held], targets[~held])
        margins[held] = images[held] @ weight + bias
    positives = targets.sum(0)
    soft = torch.where(
        targets > 0, (positives + 1) / (positives + 2), 1 / (len(targets) - positives + 2)
    )
    slope, shift = _minimise(
        lambda a, b: nn.functional.binary_cross_entropy_with_logits(
            a * margins + b, soft, reduction="sum"
        ),
        torch.ones_like(positives),
        torch.zeros_like(positives),
    )
    weight, bias = _svm(images, targets)
    tagger.load_state_dict({"weight": (weight * slope).T, "bias": bias * slope + shift})
    return (slope * margins + shift).sigmoid()


def _svm(x: Tensor, targets: Tensor) -> list[Tensor]:
    """All tags at once, by the squared hinge loss."""
    sign = 2 * targets - 1

    def loss(weight: Tensor, bias: Tensor) -> Tensor:
        hinge = (1 - sign * (x @ weight + bias)).relu()
        return PENALTY * hinge.square().sum() + weight.square().sum() / 2

    return _minimise(loss, x.new_zeros(x.shape[1], sign.shape[1]), sign.mean(0).nan_to_num())


def _minimise(loss: Callable[..., Tensor], *start: Tensor) -> list[Tensor]:
    values = [value.clone().requires_grad_() for value in start]
    optimiser = torch.optim.LBFGS(
        values, max_iter=50, history_size=8, line_search_fn="strong_wolfe"
    )

    def closure() -> Tensor:
        optimiser.zero_grad()
        (value := loss(*values)).backward()
        return value

    optimiser.step(closure)
    return [value.detach() for value in values]
