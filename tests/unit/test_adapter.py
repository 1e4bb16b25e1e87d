"""What the adapter learns from."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight_models.data.clips import read_msvd
from earsight_models.vlm.references import References, of_still
from earsight_models.vlm.stills import read_stills
from earsight_models.vlm.train import tree
from earsight_server.errors import BadInput

SEEN = ["a man is slicing a red onion", "a man slices an onion in a kitchen"]
UNSEEN = ["a man is talking about something", "there is a video of a kitchen"]
OTHER = ["a dog is running on the beach", "a red car is on the road"]


@pytest.fixture(scope="module")
def references():
    return References([SEEN + UNSEEN] * 4 + [OTHER] * 20)


def test_only_captions_of_what_can_be_seen_are_learnt(references):
    learnt = references.ranked(SEEN + UNSEEN, "A man is holding a guitar.")
    assert sorted(learnt) == [f"{text.capitalize()}." for text in SEEN]


def test_a_frame_with_nobody_in_it_is_not_taught_the_videos_people(references):
    assert references.ranked(SEEN + UNSEEN, "An empty kitchen.") == ["An empty kitchen."]


@given(
    st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=6), max_size=6), st.integers(5, 20)
)
def test_in_a_tree_each_target_sees_the_prompt_and_its_own_answer_alone(answers, room):
    prompt = [7, 8]
    tokens, visible, targets = tree(prompt, answers, room)
    taught = [[*tokens[visible[place]].tolist(), token] for place, token in targets]
    openings = [prompt + answer[: n + 1] for answer in answers for n in range(len(answer))]
    assert all(each in openings for each in taught)
    assert all(prompt + answer in taught for answer in answers[:1])
    if sum(map(len, answers)) <= room:
        assert taught == openings


def test_msvd_captions_are_matched_to_their_clips(tmp_path):
    (tmp_path / "clips").mkdir()
    (tmp_path / "clips/x_1_9.avi").touch()
    (tmp_path / "youtube_mapping.txt").write_text("\ufeffx_1_9 vid2 \r\ny_0_4 vid1\r\n\r\n")
    (tmp_path / "sents_val_lc_nopunc.txt").write_text("vid1\ta dog\nvid2\ta cat\nvid2\ta pet\n")
    assert [video.captions for video in read_msvd(tmp_path)] == [["a cat", "a pet"]]
    (tmp_path / "clips/z.avi").touch()
    with pytest.raises(BadInput, match=r"no captions for 1 clips, such as z\.avi"):
        read_msvd(tmp_path)


def test_a_stills_brief_captions_are_all_learnt_in_one_style():
    captions = ["a Dog on a beach", "A dog, running. ", "a very " * 8 + "long one"]
    assert of_still(captions) == ["A dog running.", "A dog on a beach."]
    assert len(of_still(captions[2:])) == 1


def test_only_openly_licensed_stills_may_be_learnt(tmp_path):
    terms = ["", "-NonCommercial", "-NoDerivs", "-ShareAlike"]
    licences = [*(f"Attribution{each} License" for each in terms), None]
    rows = [{"file": "a.jpg", "captions": ["a dog"], "licence": each} for each in licences]
    (listing := tmp_path / "stills.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert [each.may_be_learnt for each in read_stills(listing)] == [True] + [False] * 4
    listing.write_text('{"file": "a.jpg"}')
    with pytest.raises(BadInput, match="not a list of photographs"):
        read_stills(listing)
