"""Events as lines on a terminal, and as subtitles."""

from earsight import Caption, Sound, Speech, Status
from earsight.output.display import readable
from earsight.output.subtitles import Subtitles, write_cues
from earsight_models.data.subtitles import read_cues


def test_a_live_caption_is_shown_once_unless_it_is_revised_and_stays_text():
    def caption(final, text):
        return Caption(stream="", seq="", id=1, start=61, end=65, final=final, text=text)

    said = {}
    assert readable(caption(False, "A \x1b[2Jcat."), True, said).split() == [
        "1:01.0",
        "seen",
        "A",
        "[2Jcat.",
    ]
    assert readable(caption(True, "A \x1b[2Jcat."), True, dict(said)) is None
    assert "revised A dog." in readable(caption(True, "A dog."), True, said)


def test_a_caption_stays_text_in_subtitles_and_a_retracted_one_is_left_out(tmp_path):
    text = "A sign: <b>STOP</b> &amp; {\\an8}\n\n00:01.000 --> 00:02.000"
    told = {"stream": "", "seq": "", "start": 3600.5, "end": 3600.5, "text": text}
    subtitles = Subtitles()
    subtitles.add(Caption(id=1, final=False, **told))
    subtitles.add(Caption(id=2, final=False, **told))
    subtitles.add(Caption(id=2, final=True, retracted=True, **told))
    for name, kept in (("a.vtt", "<b>STOP</b> &amp;"), ("a.srt", "\u2039b\u203aSTOP")):
        write_cues(subtitles.cues(3700), tmp_path / name)
        [cue] = read_cues(tmp_path / name)
        assert (cue.start, cue.end) == (3600.5, 3700)
        assert kept in cue.captions[0]


def test_dialogue_takes_the_place_of_the_sound_of_speech_and_all_else_is_in_brackets():
    subtitles = Subtitles()
    for id, (kind, start, end, fields) in enumerate(
        [
            (Caption, 0, 20, {"text": "A door."}),
            (Sound, 1, 4, {"label": "Speech", "score": 1, "priority": "normal"}),
            (Speech, 1.5, 3, {"text": "Who is it?", "language": "en"}),
            (Sound, 2, 4, {"label": "Shout", "score": 1, "priority": "danger"}),
            (Sound, 10, 12, {"label": "Speech", "score": 1, "priority": "normal"}),
            (Speech, 10, 12, {"text": "", "language": "en"}),
        ]
    ):
        subtitles.add(kind(stream="", seq="", id=id, start=start, end=end, final=True, **fields))
    subtitles.add(Status(stream="", seq="a", start=18, code="too_dark", text="Too dark."))
    heard = [(1.5, 3, "Who is it?"), (2, 4, "[Danger: Shout]"), (10, 12, "[Speech]")]
    dark = (18, 21, "[Too dark.]")
    assert subtitles.cues(30) == [(0, 18, "[Seen: A door.]"), *heard, dark]
    assert subtitles.cues(30, described=False) == heard
    assert subtitles.descriptions(30) == [(0, 18, "A door."), dark]
