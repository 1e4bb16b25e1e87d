"""No filter hides a danger, and mixing channels leaves plain sound as it is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_protos import bundle_pb2 as bundle
from earsight_protos import earsight_pb2 as pb
from earsight_server.cameras.subscription import wanted_by
from earsight_server.media.downmix import OffsetRemover, downmix
from earsight_server.pipeline.audio.labels import SoundLabels
from tests.support import media

MODEL = bundle.SoundModel(
    labels=[
        bundle.SoundLabel(name="Vehicle", threshold=0.3, role=bundle.LABEL_ROLE_BROAD),
        bundle.SoundLabel(name="Horn", threshold=0.3, parent="Vehicle", danger=True),
        bundle.SoundLabel(name="Toot", threshold=0.3, parent="Horn", danger=True),
        bundle.SoundLabel(name="Dog", threshold=0.3),
    ]
)
TOOT = pb.Sound(label="Toot", score=0.3, priority=pb.PRIORITY_DANGER)


@pytest.mark.parametrize(
    ("options", "threshold"),
    [
        ({"labels": ["Dog"]}, 0.3),
        ({"muted": ["Vehicle"]}, 0.3),
        ({"thresholds": {"Vehicle": 1}}, 0.3),
        ({"thresholds": {"Vehicle": 0.1}}, 0.1),
        ({"thresholds": {"Horn": 0.9}}, 0.9),
        ({"muted": ["horn"]}, np.inf),
    ],
)
def test_only_its_own_name_turns_a_danger_down(options, threshold):
    thresholds = SoundLabels(MODEL, [], pb.SoundOptions(**options)).thresholds
    assert thresholds[2] == pytest.approx(threshold)


@pytest.mark.parametrize(
    "only",
    [{"labels": ["Dog"]}, {"min_score": 1}, {"types": ["caption"]}, {"muted": ["Vehicle", "Dog"]}],
)
def test_a_danger_passes_a_subscribers_filter_unless_it_is_muted(only):
    manifest = bundle.Manifest(sound=MODEL)
    assert wanted_by(pb.EventFilter(**only), manifest)(TOOT)
    assert not wanted_by(pb.EventFilter(**only | {"muted": ["Horn"]}), manifest)(TOOT)
    assert not wanted_by(pb.EventFilter(**only), manifest)(pb.Sound(label="Vehicle", score=0.5))


@given(st.integers(1, 4000), st.integers(1, 6), st.integers(0, 99))
def test_channels_that_agree_are_left_as_they_are(samples, channels, seed):
    block = np.random.default_rng(seed).normal(0, 0.1, (samples, 1)).astype(np.float32)
    assert np.allclose(downmix(block.repeat(channels, 1)), block[:, 0], atol=1e-6)


def test_sound_without_an_offset_is_left_as_it_is():
    remover, sound = OffsetRemover(), media.beeps(4) + media.rumble(4)
    assert all(remover.remove(block) is block for block in np.split(sound, 16))
