"""Which changes of a caption are news."""

import pytest

from earsight_server.pipeline.grounding.checking.rewording import is_rewording
from earsight_server.pipeline.grounding.opinion import Opinion

BEFORE = Opinion({"spoon": -5.0, "parcel": -11.0, "cup": -2.0, "bowl": -6.0})
NOW = Opinion({"spoon": -5.4, "parcel": -6.0, "cup": -2.0, "bowl": -6.0})


@pytest.mark.parametrize(
    ("new", "is_news"),
    [
        ("A cup on a table with a spoon.", False),
        ("A cup on a table with a parcel.", True),
        ("A cup on a table with a wombat.", True),
        ("A cup falling on a table.", True),
        ("A bowl on a table.", True),
    ],
)
def test_only_a_thing_that_showed_all_along_is_no_news(new, is_news):
    assert is_rewording(("A cup on a table.", new), (BEFORE, NOW), 1.0) != is_news
