"""An unknown name gets a suggestion only when a known one is near it."""

import pytest

from earsight_server.config.cameras import CameraSettings
from earsight_server.config.tables import hint

NAMES = ["url", "captioner", "max_streams", "hardware_decoding", "Front door", "Siren"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("uri", "url"),
        ("URL", "url"),
        ("captoiner", "captioner"),
        ("max-stream", "max_streams"),
        ("hardware", "hardware_decoding"),
        ("door", "Front door"),
        ("sirin", "Siren"),
    ],
)
def test_a_slip_gets_the_name_as_it_is_spelt(typed, meant):
    assert hint(typed, NAMES) == f"; did you mean {meant!r}?"


@pytest.mark.parametrize("typed", ["", "a", "ion", "(", "garage"])
def test_an_unlike_name_gets_none(typed):
    assert (hint(typed, NAMES), hint(typed, [])) == ("", "")


@pytest.mark.parametrize("name", ["record", "detect", "snapshots", "motion"])
def test_another_programs_setting_is_refused_without_a_guess(name):
    with pytest.raises(ValueError, match=f"there is no setting '{name}'") as error:
        CameraSettings(url="rtsp://door", **{name: 1})
    assert "did you mean" not in str(error.value)
