"""Events as lines on a terminal, and as subtitles."""

from earsight import Caption
from earsight.output.display import readable
from earsight.output.subtitles import Subtitles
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
        subtitles.write(tmp_path / name, 3700)
        [cue] = read_cues(tmp_path / name)
        assert (cue.start, cue.end) == (3600.5, 3700)
        assert kept in cue.captions[0]
