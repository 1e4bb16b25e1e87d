"""Which files of a folder are watched, and where the subtitles of each go."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earsight.output.destinations import Destination, require_safe
from earsight.sources.folders import Listed, list_files


def paths(where, *names, of_descriptions=False):
    sources = [Listed(Path(name), Path(Path(name).name)) for name in names]
    return [str(path) for path in Destination.parse(where, of_descriptions, True).paths(sources)]


def test_a_file_is_named_after_its_source_with_no_more_than_tells_it_apart():
    assert paths("vtt", "in/a.b.mp4", "c.mp4", "C.mkv") == ["in/a.b.vtt", "c.mp4.vtt", "C.mkv.vtt"]
    assert paths("out", "x/a.ts", "y/a.ts", "y/b.ts") == ["out/x/a.srt", "out/y/a.srt", "out/b.srt"]
    assert paths("out/{name}.en.vtt", "x/a.ts") == ["out/a.en.vtt"]
    assert paths("srt", "a.ts", of_descriptions=True) == ["a.descriptions.srt"]


@pytest.mark.parametrize(("where", "cause"), [("a.srt", "needs its own"), ("a.mp4", "ends in")])
def test_several_sources_cannot_share_one_file(where, cause):
    with pytest.raises(ValueError, match=cause):
        paths(where, "a.ts", "b.ts")


names = st.tuples(
    st.sampled_from(["", "x/", "y/", "x/y/"]),
    st.sampled_from(["a", "a.ts", "b"]),
    st.sampled_from([".ts", ".mp4"]),
).map("".join)


@given(st.sampled_from(["srt", "out", "{name}.vtt"]), st.lists(names, min_size=1, unique=True))
def test_no_two_sources_get_the_same_file(where, given):
    assert len(set(paths(where, *given))) == len(given)


def test_a_source_is_never_written_to_under_any_name(tmp_path):
    (source := tmp_path / "a.ts").touch()
    (tmp_path / "a.srt").hardlink_to(source)
    with pytest.raises(ValueError, match="is a source"):
        require_safe([tmp_path / "a.srt"], [Listed(source, source)])
    with pytest.raises(ValueError, match="twice"):
        require_safe([tmp_path / "b.srt", tmp_path / "x/../B.srt"], [])


def test_a_folder_gives_its_media_once_each_and_in_order(tmp_path):
    (tmp_path / "s1").mkdir()
    for name in ("e10.MP4", "e2.mkv", "._e2.mkv", "e2.srt", "cover.jpg", "s1/e1.wav"):
        (tmp_path / name).touch()
    (tmp_path / "s1/back").symlink_to(tmp_path)
    files, others = list_files([str(tmp_path), str(tmp_path / "e2.mkv"), "gone.xyz"], False)
    assert [str(each.name) for each in files] == ["e2.mkv", "e10.MP4", "s1/e1.wav", "gone.xyz"]
    assert others == 2
    assert list_files([str(tmp_path)], True)[0][0].name == Path("cover.jpg")
