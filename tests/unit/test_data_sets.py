"""Reading the published data sets, and a user's folder."""

import json
import math
from collections import Counter

import pytest

from earsight_models.data import published
from earsight_models.data.folder import read_folder
from earsight_models.data.subtitles import read_cues
from earsight_models.data.video import Event
from earsight_models.data.words import split_words
from earsight_server.errors import BadInput

SRT = (
    "1\n00:00:01,000 --> 00:00:02,500\n<i>A café</i>\nopens\n\n"
    "2\n00:01:00,000 --> 00:01:01,000\nA dog\n"
)
VTT = (
    "WEBVTT - door\n\nNOTE not a cue\n\nfirst\n00:01.000 --> 00:02.500 align:start\n"
    "<v Al>A caf&eacute;\nopens\n\n01:00.000 --> 01:01.000\nA dog"
)
CUES = [Event(("A café opens",), 1, 2.5), Event(("A dog",), 60, 61)]


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / name).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.VTT", VTT)])
@pytest.mark.parametrize("ending", ["\n", "\r\n", " \r\n"])
def test_subtitles_are_read_as_people_save_them(tmp_path, name, text, ending):
    fill(tmp_path, {name: "\ufeff" + text.replace("\n", ending)})
    assert read_cues(tmp_path / name) == CUES


@pytest.mark.parametrize(("name", "text"), [("a.srt", SRT), ("a.vtt", VTT)])
def test_a_cue_that_cannot_be_read_is_not_dropped_in_silence(tmp_path, name, text):
    fill(tmp_path, {name: text.replace("01:00", "01;00")})
    with pytest.raises(BadInput, match="only 1 of its 2 cues"):
        read_cues(tmp_path / name)


def test_a_few_long_videos_are_split_in_time(tmp_path):
    cues = "".join(f"00:{n:02}.000 --> 00:{n + 1:02}.000\nview {n}\n\n" for n in range(20))
    fill(tmp_path, {"a.mp4": "", "a.en.vtt": f"WEBVTT\n\n{cues}", "b.mp4": "", "b.srt": ""})
    parts = [(v.name, v.split, v.since, v.until) for v in read_folder(tmp_path)]
    assert parts == [
        ("a.mp4", "train", 0, 16),
        ("a.mp4", "validate", 16, 18),
        ("a.mp4", "test", 18, 20),
        ("b.mp4", "", 0, math.inf),
    ]


def test_a_table_names_videos_loosely_and_gathers_their_captions(tmp_path):
    table = (
        "Video;Caption;Start;End;Split\nday\\Door.MP4;a cat;1,5;0:03;\n"
        "door;a pet;1.5;3;Val\ngone.mp4;a fox;;;\n"
    )
    door, gone = read_folder(fill(tmp_path, {"day/door.mp4": "", "captions.csv": table}))
    assert (door.name, door.split) == ("day/door.mp4", "validate")
    assert door.events == (Event(("a cat", "a pet"), 1.5, 3),)
    assert (gone.split, gone.path.exists()) == ("train", False)


def test_a_table_of_only_train_and_test_gets_a_validation_split_from_train(tmp_path):
    rows = [f"{number}.mp4,a cat,{'train' if number else 'test'}" for number in range(11)]
    videos = read_folder(
        fill(tmp_path, {"captions.csv": "\n".join(["video,caption,split", *rows])})
    )
    assert Counter(video.split for video in videos) == {"train": 9, "validate": 1, "test": 1}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,a cat,,,", "could be"),
        ("a/x.mp4,a cat,soon,,", "not a time"),
        ("a/x.mp4,a cat,5,2,", "not after"),
        ("a/x.mp4,a cat,,,tset", "none of"),
    ],
)
def test_a_doubtful_row_is_refused_by_its_line(tmp_path, row, cause):
    table = f"video,caption,start,end,split\n{row}\n"
    with pytest.raises(BadInput, match=f"line 2: .*{cause}"):
        read_folder(fill(tmp_path, {"a/x.mp4": "", "b/x.mp4": "", "captions.csv": table}))


def test_msrvtt_and_msvd_are_found_in_their_archives_folders(tmp_path):
    listed = {
        "videos": [{"video_id": "video0", "split": "validate"}],
        "sentences": [{"video_id": "video0", "caption": "a cat"}],
    }
    files = {
        "annotation/train_val_videodatainfo.json": listed,
        "TrainValVideo/video0.mp4": "",
        "youtube_mapping.txt": "x_1_9 vid1\n",
        "sents_test_lc_nopunc.txt": "vid1\ta dog\n",
        "YouTubeClips/x_1_9.avi": "",
    }
    videos = [*published.msrvtt(fill(tmp_path, files)), *published.msvd(tmp_path)]
    assert [(v.path.parent.name, v.split, v.captions) for v in videos] == [
        ("TrainValVideo", "validate", ["a cat"]),
        ("YouTubeClips", "test", ["a dog"]),
    ]
    with pytest.raises(BadInput, match="is not MSR-VTT's annotations"):
        published.msrvtt(fill(tmp_path, {"annotation/train_val_videodatainfo.json": "[1]"}))


def test_activitynets_two_annotations_are_kept_apart_and_none_is_tuned_on(tmp_path):
    def video(text):
        return {"duration": 9, "timestamps": [[0, 4]], "sentences": [text]}

    files = {"train.json": {f"v_{n}": video("a") for n in range(60)}, "videos/q.mkv": ""}
    files |= {"val_1.json": {"v_q": video(" b")}, "val_2.json": {"v_q": video("c")}}
    *others, test = published.activitynet(fill(tmp_path, files))
    assert {each.split for each in others} == {"train", "validate"}
    assert (test.split, test.path.name) == ("test", "q.mkv")
    assert test.events == (Event(("b",), 0, 4, 0), Event(("c",), 0, 4, 1))


def test_words_of_any_script_lose_only_their_case_and_punctuation():
    text = "Cafe\u0301, l\u2019été; Кот! बिल्ली।"
    assert split_words(text) == ["café", "l'été", "кот", "बिल्ली"]
