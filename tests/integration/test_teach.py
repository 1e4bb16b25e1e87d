"""`earsight teach`, through its CSV file and its page, and what the server then hears."""

import csv
import re
import shutil
import subprocess
import urllib.error
import urllib.request

import numpy as np
import pytest
import torch
from playwright.sync_api import expect, sync_playwright

from earsight import AudioFormat, Client
from earsight_export.bundle.build import Recipe, build_sounds
from earsight_export.bundle.publish import amend, publish
from earsight_export.exporters import taught
from earsight_models.sound import synthesis
from earsight_models.teaching import clips
from earsight_models.teaching.lesson import Lesson
from earsight_models.teaching.methods import METHODS
from earsight_models.teaching.neighbours import Neighbours
from earsight_models.teaching.spreadsheet import ask_by_sheet, read_sheet
from earsight_models.teaching.tunes import Tune
from earsight_protos.bundle_pb2 import Manifest, SoundLabel, SoundModel
from earsight_server.errors import BadInput
from earsight_server.inference.sound import SoundScorer, at_rest
from earsight_server.media.audio import HOP_SAMPLES, Windows, read_audio
from earsight_server.pipeline.audio.labels import taught_labels
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.graph import Graph
from tests.support import chimes, household, media
from tests.support.running import COMMAND, DIRECT, Server, earsight, sounds

UNSEEN = ["thud", "Kettle", "whir", "Doorbell", "whir", "Doorbell", "thud", "Kettle"]


@pytest.fixture
def home(tmp_path):
    return household.home(tmp_path / "home")


def answer_at(text):
    minutes, seconds = map(int, re.search(r"(\d+) min (\d+) s", text).groups())
    return household.truth(60 * minutes + seconds)


def fill(sheet):
    """As a spreadsheet saves it where the comma is the decimal mark."""
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file, delimiter=";" if ";" in sheet.read_text("utf-8") else ","))
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0] | {"notes": ""}), delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"label": answer_at(row["at"]), "notes": "mine"} for row in rows)
    return rows


@pytest.mark.slow
def test_two_sounds_taught_from_ten_answers_are_tagged_in_unseen_audio(home, own_models, tmp_path):
    (home / "broken.wav").write_text("not audio")
    sheet = tmp_path / "labels.csv"
    command = ["teach", home, "--labels", 10, "--csv", sheet, "--models", own_models]
    assert "broken.wav" in earsight(*command).stderr
    rows = fill(sheet)
    assert len(rows) == 10
    assert all((tmp_path / row["clip"]).exists() and row["recording"][0] == "." for row in rows)
    result = earsight(*command, "--danger", "kettle")
    assert "Clips that wait for an answer" in result.stdout, result.stderr
    assert taught_labels(Bundle.open(own_models).manifest) == ["Doorbell", "Kettle"]
    assert re.search(r"^Kettle \(danger\)\. (Expected acc|Not tested)", result.stdout, re.MULTILINE)
    while (
        fill(sheet) and ask_by_sheet(lesson := lesson_of(home, own_models, "fused"), sheet).waiting
    ):
        pass
    assert [each[:4] for each in lesson.learn()[1]] == [("Doorbell", 8, 8, 0), ("Kettle", 8, 8, 0)]

    others = np.concatenate([media.beeps(3), media.silence(3), read_audio(media.SAMPLE, 7)])
    packets = media.pcm_packets(np.concatenate([household.recording(UNSEEN, 9), others]))
    with Server(own_models) as server, Client(server.address) as client:
        events = list(client.stream(packets, live=False, audio=AudioFormat("pcm", media.RATE)))
        assert "and 2 taught" in server.log()
    assert {"Doorbell", "Kettle"} < set(events[0].sounds)
    own = [e for e in sounds(events) if e.label in ("Doorbell", "Kettle")]
    assert [(e.label, e.priority, round(e.start)) for e in own] == [
        ("Kettle", "danger", 7),
        ("Doorbell", "normal", 17),
        ("Doorbell", "normal", 27),
        ("Kettle", "danger", 37),
    ]
    assert [e.label for e in sounds(events)[-2:]] == ["Alarm", "Speech"]

    # A later export keeps them, until they are forgotten.
    publish(own_models, lambda folder, old: build_sounds(Recipe(), folder, old))
    assert earsight("teach", "--forget", "kettle", "--models", own_models).returncode == 0
    assert taught_labels(Bundle.open(own_models).manifest) == ["Doorbell"]


def lesson_of(home, models, method="mal", budget=10):
    return Lesson(home, home / "earsight-teach", METHODS[method], Bundle.open(models), budget, 0)


@pytest.mark.parametrize("method", ["embedding", "dbal", "ldal", "crtal"])
def test_each_kind_of_method_is_served_as_it_was_trained(method, home, models, tmp_path):
    lesson = lesson_of(home, models, method, 24)
    while asked := lesson.questions():
        lesson.answer_file.record({clip.name: answer_at(clip.clock) for clip in asked})
    recogniser, _ = lesson.learn()
    model = taught.export_taught(tmp_path, lesson, recogniser)
    graph = Graph(tmp_path / model.graph)
    _, samples = next(clips.cut(lesson.clips[0].path))
    for number, clip in enumerate(samples[:3]):
        ear = SoundScorer(model, graph.one, at_rest(model, graph))
        served = [ear.hear(w)["scores"] for _, w in Windows(model.window, HOP_SAMPLES).add(clip)]
        padded = np.pad(clip, (Tune.window, 0))
        tunes = Tune().of(np.stack([padded[end:][: Tune.window] for end in clips.VIEW_ENDS]))
        expected = recogniser(*map(torch.tensor, (lesson.pool.views[number], tunes))).numpy()
        at_views = [served[end // HOP_SAMPLES - 1] for end in clips.VIEW_ENDS]
        assert np.array(at_views) == pytest.approx(expected, abs=0.05)
    assert recogniser.told(0) == {"Doorbell"}


@pytest.mark.slow
def test_the_page_works_from_the_keyboard_and_resumes_after_a_crash(home, own_models):
    command = [*COMMAND, "teach", home, "--labels=10", "--no-browser", f"--models={own_models}"]
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "the tests need Chromium: see docs/development.md"

    def answer(page):
        before = page.inner_text("#status")
        page.keyboard.type(answer_at(page.inner_text("#source")) + "\n")
        expect(page.get_by_role("status")).not_to_have_text(before, timeout=30_000)

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as first:
            try:
                url = first.stdout.readline().split()[-1]
                with pytest.raises(urllib.error.HTTPError, match="404"):
                    DIRECT.open(url.rsplit("/", 2)[0] + "/state")
                for address, headers, code in [
                    (url.rsplit("/", 2)[0] + "/guess/", {}, "404"),
                    (url.rsplit("/", 2)[0] + "/guess/state", {}, "404"),
                    (url + "state", {"Origin": "http://other.example"}, "403"),
                    (url, {"Host": "rebound.example"}, "421"),
                ]:
                    with pytest.raises(urllib.error.HTTPError, match=code):
                        DIRECT.open(urllib.request.Request(address, headers=headers))
                page.goto(url)
                expect(page.get_by_role("status")).to_contain_text("Clip 1 of 10")
                page.keyboard.type("=1+1\n")
                expect(page.get_by_role("alert")).to_contain_text("Not saved")
                page.fill("#name", "a <img src=x>")
                page.keyboard.press("Enter")
                expect(page.locator("#labels button")).to_have_text("1 a <img src=x>")
                page.keyboard.press("ArrowLeft")
                expect(page.locator("audio")).to_have_js_property("duration", 1.75)
                for _ in range(4):
                    answer(page)
            finally:
                first.kill()
        page.keyboard.press("0")
        expect(page.get_by_role("alert")).to_contain_text("Earsight has stopped")

        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as second:
            try:
                page.goto(second.stdout.readline().split()[-1])
                expect(page.get_by_role("status")).to_contain_text("Clip 5 of 10")
                while page.is_visible("#question"):
                    answer(page)
                page.wait_for_timeout(600)
                page.press("#finish", "Enter")
                results = page.locator("#results li")
                expect(results).to_contain_text(["Doorbell. Exp", "Kettle. Exp"], timeout=200_000)
                assert results.first.inner_text() in second.communicate(timeout=60)[0]
            finally:
                second.kill()

        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reopened:
            try:
                page.goto(reopened.stdout.readline().split()[-1])
                expect(page.get_by_role("status")).to_have_text("Every question is answered.")
                expect(page.locator("#clips li", has_text="Doorbell")).to_have_count(8)
            finally:
                reopened.kill()
    assert taught_labels(Bundle.open(own_models).manifest) == ["Doorbell", "Kettle"]


def test_a_doorbell_is_told_and_chimes_like_it_are_not(own_models, tmp_path):
    rng = np.random.default_rng(0)
    bell = chimes.ding_dong(rng)
    near = chimes.similar(bell, rng)
    own = {"Doorbell": bell, "chime": near["another bell"], "ping": near["a ping"]}
    pairs = [(name, each.samples) for name, each in own.items()] * 5
    pairs += [("machine", synthesis.machine(rng, 1)) for _ in range(25)]
    script = chimes.Script.shuffled(pairs, rng)
    household.write(tmp_path / "home/a.wav", chimes.recording(script.sounds, rng))
    lesson = lesson_of(tmp_path / "home", own_models, "fused", budget=8)
    script.answer(lesson, ["Doorbell"])
    recogniser, [accuracy] = lesson.learn()
    assert accuracy[:4] == ("Doorbell", 5, 5, 0)
    amend(
        own_models, lambda to, m: taught.add_taught(m, taught.export_taught(to, lesson, recogniser))
    )

    others = [*near.values(), *(c for _ in range(2) for c in chimes.similar(bell, rng).values())]
    with Server(own_models) as server, Client(server.address) as client:
        told = chimes.told(client, [c.samples for c in [bell] * 20 + others], ["Doorbell"], rng)
    assert sum(map(bool, told[:20])) >= 19
    assert sum(map(bool, told[20:])) <= 1


def test_a_new_recording_brings_questions_about_what_is_new_in_it(home, models):
    lesson = lesson_of(home, models, "fused")
    while asked := lesson.questions():
        lesson.answer_file.record({clip.name: answer_at(clip.clock) for clip in asked})
    rng = np.random.default_rng(0)
    chime = chimes.Chime(660, (0, -4), 0.3, 2, (1, 2.4, 3, 4.5))  # It has the doorbell's notes.
    script = chimes.Script(["chime"] * 3, [chime.samples] * 3)
    new = household.write(home / "new.wav", chimes.recording(script.sounds, rng))

    asked = (lesson := lesson_of(home, models, "fused")).questions()
    assert "chime" in [script.at(clip.place) for clip in asked if clip.path == new]
    assert lesson_of(home, models, "fused").questions() == asked  # They wait until answered.
    added = [number for number, clip in enumerate(lesson.clips) if clip.path == new]
    inherited = Neighbours(lesson.pool.points, lesson.answers).labels()
    assert "Doorbell" not in map(inherited.get, added)
    while asked := lesson.questions():
        lesson.answer_file.record(
            {c.name: "none" if c.path == new else answer_at(c.clock) for c in asked}
        )
    recogniser, _ = lesson.learn()
    assert not any(map(recogniser.told, added))


def test_an_old_sheet_undoes_no_correction_and_each_change_is_told(home, models, tmp_path, caplog):
    sheet, lesson = tmp_path / "labels.csv", lesson_of(home, models, budget=4)
    ask_by_sheet(lesson, sheet)
    first, second, *_ = read_sheet(sheet)
    sheet.write_text(f"clip,label\n{first},Cat\n{second},Cat\n")
    assert ask_by_sheet(lesson, sheet).taken == 2
    lesson.answer_file.record({first: "Dog"})

    sheet.write_text(f"clip,label\n{first},Cat\n{second},DOG.\n")
    lesson = lesson_of(home, models, budget=4)
    assert ask_by_sheet(lesson, sheet).taken == 1
    assert lesson.answer_file.stored.answers == {first: "Dog", second: "Dog"}
    assert f"calls {first} 'Cat', but your later answer 'Dog' is kept" in caplog.text
    assert f"changed {second} from 'Cat' to 'Dog'" in caplog.text


def test_more_questions_are_added_to_a_sheet_without_harming_it(home, models, tmp_path):
    sheet = tmp_path / "labels.csv"
    assert ask_by_sheet(lesson_of(home, models, budget=4), sheet).added == 4
    fill(sheet)
    before = sheet.read_bytes()
    (home / "=0 é.wav").rename(home / "renamed.wav")
    lesson = lesson_of(home, models, budget=7)
    assert ask_by_sheet(lesson, sheet).added == 3
    assert sheet.read_bytes().startswith(before)
    assert (len(lesson.answers), len(read_sheet(sheet))) == (4, 7)


@pytest.mark.parametrize(
    "text",
    [
        'clip,label\n./clips/clip-a-1.wav,"Bell, front"\nclip-b-2.wav,\n',
        "\ufeffsep=;\r\nMy sounds;\r\n\r\nLabel ;Clip\r\n"
        " Bell,\xa0front ;.\\clip-a-1.wav\r\n;clip-b-2\r\n;\r\n",
        "n\tclip\tlabel\t\r1\tCLIP-A-1.WAV\tBell, front\t\r2\tclip-b-2.wav",
    ],
)
def test_a_sheet_is_read_as_spreadsheets_save_it(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read_sheet(tmp_path / "a.csv") == {"clip-a-1": "Bell, front", "clip-b-2": ""}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("clip,label\nclip-a-1,Türklingel\n".encode("cp1252"), "CSV UTF-8"),
        (b"file,name\nclip-a-1,Bell\n", "names the columns clip, label"),
        (b"clip,label\nclip-a-1,Bell, front\n", "line 2, has more cells"),
        (b"clip,label\nclip-a-1,Bell\nclip-a-1,Kettle\n", "line 3: clip-a-1 is already"),
        (b"clip,label\nclip-a-1,#NAME?\n", "line 2: the label '#NAME"),
        (b"clip,label\n,Bell\n", "line 2: the label 'Bell' has no clip"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        read_sheet(tmp_path / "a.csv")


def test_clips_lie_where_stored_answers_of_format_1_expect_them(tmp_path):
    samples = np.zeros(65 * media.RATE)
    places = [0, 48_000, 460_000, 492_000, 1_039_200]  # Round the ends of blocks, too.
    for place in places:
        samples[place + 100] = 0.5
    path = household.write(tmp_path / "a.wav", samples)
    assert [place for found, _ in clips.cut(path) for place in found] == places
    assert [place for place, _ in clips.excerpts(path, places)] == places


def test_a_label_taught_again_replaces_the_old_one(tmp_path):
    def teaching(name, *labels):
        def change(folder, manifest):
            (folder / f"{name}.onnx").touch()
            own = [SoundLabel(name=label) for label in labels]
            taught.add_taught(manifest, SoundModel(name=name, graph=f"{name}.onnx", labels=own))

        amend(tmp_path, change)
        bundle = Bundle.open(tmp_path)
        return taught_labels(bundle.manifest), len(bundle.manifest.files)

    publish(tmp_path, lambda *_: Manifest())
    teaching("taught-a", "Bell", "Kettle")
    assert teaching("taught-b", "bell") == (["Kettle", "bell"], 2)
    assert teaching("taught-b", "Kettle") == (["Kettle"], 1)
