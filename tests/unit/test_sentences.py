"""Sentences without pictures, as examples for a small captioner."""

import numpy as np
import pytest

pytestmark = pytest.mark.slow  # It needs torch.


def test_a_sentence_lies_among_the_pictures_and_nearest_to_its_own():
    from earsight_models.captioners.sentences import as_examples
    from earsight_models.data.features.kinds import FeatureKinds

    rng = np.random.default_rng(0)
    meanings = rng.normal(size=(300, 64)).astype(np.float32)
    pictures = 3 + meanings / 2 + rng.normal(0, 0.3, meanings.shape).astype(np.float32)
    texts = meanings - 3
    texts[:, 0] = rng.normal(0, 50, len(texts))  # Style, of which pictures know nothing.
    examples = as_examples({str(n): v for n, v in enumerate(texts)}, pictures, FeatureKinds(), 2)

    drawn = np.stack([each.varied(rng).mean(["appearance"]) for each in examples])
    assert drawn.mean(0) == pytest.approx(pictures.mean(0), abs=0.15)
    assert drawn.std(0).max() < 1.5 * pictures.std(0).max()
    nearest = np.linalg.norm(drawn[:, None] - pictures, axis=2).argmin(1)
    assert (nearest == np.arange(len(texts))).mean() > 0.9
    assert {len(each.steps) for each in examples} == {1, 2}
    assert (examples[0].varied(rng).mean(["appearance"]) != drawn[0]).all()
