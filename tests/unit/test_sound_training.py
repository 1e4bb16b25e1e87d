"""What the SED network is shown, and what it is told that it hears."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from earsight_models.sound import acoustics
from earsight_models.sound.labels import TELLING, telling_of
from earsight_models.sound.mixing import Mixer
from earsight_models.sound.network import HOUSEHOLD, Sed, SedSettings, Telling
from earsight_models.sound.recordings import Recording, by_folder, synthesise
from earsight_models.sound.sources import Sources
from earsight_models.sound.synthesis import MAKERS
from tests.support import media


def test_every_synthetic_sound_is_audible_and_is_a_label_or_plainly_none():
    for recording in synthesise(np.random.default_rng(0), 1):
        assert np.abs(recording.samples).max() == pytest.approx(0.5)
    assert {name for name in MAKERS if name[0].isupper()} <= set(TELLING)


@pytest.mark.parametrize("codec", [acoustics.g711, lambda samples: acoustics.opus(samples, 24_000)])
def test_a_codec_keeps_an_alarms_pitch_and_level(codec):
    beeps = media.beeps(1)
    heard = codec(beeps)[: media.RATE]
    assert np.abs(np.fft.rfft(heard)).argmax() == pytest.approx(2900, abs=2)
    assert heard.std() == pytest.approx(beeps.std(), rel=0.2)


def test_a_label_is_asked_for_only_where_its_sound_is_and_a_doubted_one_is_never_judged():
    torch.manual_seed(0)
    rng, settings = np.random.default_rng(0), replace(HOUSEHOLD, labels=("Alarm", "Music", "Dog"))
    alarm = Recording("Alarm", np.float32(media.beeps(0.3)), maybe=("Music",))
    noise = Recording("noise", np.float32(media.rumble(3)))
    mixer = Mixer(Sources([alarm, noise], settings, rng), settings, rng)
    power, targets, weights = mixer.batch(64)
    asked = targets[:, 0] > 0
    assert power.isfinite().all()
    assert 0 < asked.sum(1).max() <= 8  # Two beeps at most, each held for half a second.
    assert not targets[:, 1:].any()
    assert (weights[:, 1][asked] == 0).all()
    assert (weights[:, 2] > 0).all()


def test_neighbouring_takes_share_a_fold(tmp_path):
    (tmp_path / "Scream").mkdir()
    for number in range(10):
        (tmp_path / f"Scream/{number}.ogg").touch()
    assert [fold for _, _, fold in by_folder(tmp_path, 5)] == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_a_checkpoint_of_the_first_release_is_told_as_it_was():
    settings = SedSettings(("Siren", "Alarm", "Music", "Owl"), thresholds=(("Siren", 0.5),))
    wanted = [(0.5, 1.0), (0.95, 0.5), (0.75, 2.0), (0.75, 0.5)]
    assert telling_of(settings) == tuple(Telling(*each) for each in wanted)
    assert settings.doubts_sirens


def test_the_shipped_network_has_every_label_and_tells_each_as_the_table_does():
    settings = Sed.load(Sed.shipped()).settings
    assert dict(zip(settings.labels, settings.telling, strict=True)) == TELLING
