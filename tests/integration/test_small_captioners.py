"""The small captioners, from a user's folder to a served stream."""

import json
import shutil
import signal
import subprocess
import time
from itertools import pairwise

import h5py
import numpy as np
import pytest
import torch
from PIL import Image

from earsight import Client, EarsightError
from earsight_export.bundle.build import Recipe
from earsight_export.bundle.captioners import carry_over
from earsight_export.manifest_files import named_files
from earsight_models.captioners.evaluate import served_inputs
from earsight_models.captioners.registry import CAPTIONERS, load_any
from earsight_models.data.features.kinds import GLANCE
from earsight_models.data.features.store import Store
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadInput, BadSetup
from earsight_server.inference.small_captioners.model import SmallCaptioner
from earsight_server.runtime.bundle import Bundle
from tests.support import media
from tests.support.running import COMMAND, Server, captions, comparable, in_process

SAID = {"chelsea": "a cat looks up", "coffee": "a café cup", "rocket": "a rocket stands"}
BEEPING = "an alarm sounds as "
SMALL = {"embedding": 24, "units": 32, "dropout": 0.1}


def clip(name, beeping=False, format="mp4"):
    return media.container(format, media.still(name, 2), media.beeps(2) if beeping else None)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("captioners")
    (root / "videos").mkdir()
    rows = ["video,caption,split", "gone.mp4,a fox,train", "broken.mp4,a fox,train"]
    (root / "videos/broken.mp4").write_text("no video")
    for name, caption in SAID.items():
        for beeping in (False, True):
            for split, format in (("train", "mp4"), ("validate", "avi"), ("test", "mp4")):
                file = f"{name}-{beeping}-{split}.{format}"
                (root / "videos" / file).write_bytes(clip(name, beeping, format))
                rows.append(f"{file},{BEEPING * beeping}{caption},{split}")
    (root / "videos/captions.csv").write_text("\n".join(rows), "utf-8")
    (root / "small.json").write_text(json.dumps(SMALL))
    return root


@pytest.fixture(scope="module")
def features(root, full_models):
    flags = ["--folder", root / "videos", "--out", root / "features", "--models", full_models]
    assert in_process("features", *flags) == {"train": 6, "validate": 6, "test": 6, "skipped": 2}
    return root / "features"


def training(kind, features, out, steps=150):
    settings = features.parent / "small.json"
    return [
        "train",
        kind,
        "--features",
        features,
        "--out",
        out,
        "--settings",
        settings,
        "--steps",
        steps,
    ]


@pytest.fixture(scope="module")
def trained(root, features):
    for kind, steps in (("adl", 120), ("birrnn", 120), ("scn", 200)):
        in_process(*training(kind, features, root / kind, steps))
    return {kind: root / kind for kind in CAPTIONERS}


@pytest.fixture(scope="module")
def own_bundle(root, full_models, trained):
    folder = shutil.copytree(full_models, root / "bundle")
    in_process("export", "--models", folder, *(f"--{k}={path}" for k, path in trained.items()))
    yield folder
    shutil.rmtree(folder)


def told(client, content, captioner, **options):
    return captions(client.stream([content], live=False, captioner=captioner, **options))


def test_bad_videos_are_listed_and_a_second_run_computes_only_what_is_lacking(
    root, features, full_models
):
    skipped = (features / "earsight-skipped.txt").read_text()
    assert "gone.mp4: the video is missing" in skipped
    assert "broken.mp4: the bytes are not" in skipped
    lost, *kept = sorted((features / "videos").iterdir())
    content, times = lost.read_bytes(), [path.stat().st_mtime_ns for path in kept]
    lost.write_bytes(content[:100])
    in_process("features", "--folder", root / "videos", "--out", features, "--models", full_models)
    assert lost.read_bytes() == content
    assert [path.stat().st_mtime_ns for path in kept] == times


def test_each_learns_and_is_scored_and_draws_its_curves(features, trained, tmp_path):
    for kind, checkpoint in trained.items():
        flags = ["--checkpoint", checkpoint, "--captions", tmp_path / kind]
        scores = in_process("eval", kind, "--features", features, *flags)
        assert scores["rouge_l"] > 50
        assert scores["nearest_neighbour"]["rouge_l"] > 50
        assert checkpoint.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
        assert ("dense" in scores) == (kind == "birrnn")
    assert json.loads((tmp_path / "scn").read_text())["coffee-False-test.mp4"] == ["a café cup"]


def test_a_killed_run_goes_on_to_the_same_weights(features, trained, tmp_path, caplog):
    arguments = training("adl", features, tmp_path / "adl", 120)
    with subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.DEVNULL) as process:
        while not any(path.suffix == "" for path in tmp_path.glob("adl.progress/dual-*")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "adl").exists()
    with caplog.at_level("INFO", "earsight_models"):
        in_process(*arguments)
    assert "dual: going on from step" in caplog.text
    assert (tmp_path / "adl").read_bytes() == trained["adl"].read_bytes()
    assert not (tmp_path / "adl.progress").exists()


def test_exported_graphs_give_the_words_that_torch_does(features, trained, own_bundle):
    bundle = Bundle.open(own_bundle)
    for model in bundle.manifest.clip_captioners:
        network = load_any(trained[model.name])
        recordings = Store(features).split("test", network.settings.features)
        clips = [inputs for inputs, _ in served_inputs(network, recordings)]
        assert SmallCaptioner(bundle.folder, model).words(clips) == network.write(
            network.stacked(clips)
        )


def test_served_they_say_what_they_learnt_and_scn_hears_the_stream(own_bundle):
    with Server(own_bundle) as server, Client(server.address) as client:
        for kind in CAPTIONERS:
            [caption] = told(client, clip("coffee"), kind)
            assert caption.text.lower().endswith("a café cup."), kind
        muted = media.container("mp4", media.still("chelsea", 2), media.silence(2))
        heard = [told(client, each, "scn")[0].text for each in (clip("chelsea", True), muted)]
        assert heard == ["An alarm sounds as a cat looks up.", "A cat looks up."]


def test_a_users_captioners_outlast_an_export_until_they_are_forgotten(own_bundle, tmp_path):
    old, manifest = Bundle.open(own_bundle), Manifest()
    carry_over(old, tmp_path, manifest)
    Recipe().captioners.apply(tmp_path, manifest)
    assert manifest.clip_captioners == old.manifest.clip_captioners
    assert named_files(manifest) == {path.name for path in tmp_path.iterdir()}

    folder = shutil.copytree(own_bundle, tmp_path / "bundle")
    in_process("export", "--models", folder, "--forget", "adl")
    models = Bundle.open(folder).manifest.clip_captioners
    assert {each.name: each.custom for each in models} == {
        "adl": False,
        "birrnn": True,
        "scn": True,
    }
    with pytest.raises(BadSetup, match="there are: birrnn, scn"):
        in_process("export", "--models", folder, "--forget", "adl")


def test_a_model_is_not_scored_on_other_features_than_its_own(root, full_models, trained, tmp_path):
    flags = ["--folder", root / "videos", "--out", tmp_path, "--models", full_models]
    in_process("features", *flags, "--rate", 1)
    with pytest.raises(BadSetup, match=r"trained with step 0\.5, and these features have 1"):
        in_process("eval", "adl", "--features", tmp_path, "--checkpoint", trained["adl"])
    in_process("features", *flags, "--like", trained["adl"])
    assert Store(tmp_path).kinds == load_any(trained["adl"]).settings.features


def test_a_decoder_is_taught_further_on_another_backbone(root, full_models, trained, tmp_path):
    flags = ["--folder", root / "videos", "--out", tmp_path / "features", "--models", full_models]
    in_process("features", *flags, "--size", 171)  # Inception-V4, as the bundle has it.
    flags = ["--features", tmp_path / "features"]
    start = ["--start-from", trained["scn"], "--steps", 60]
    in_process("train", "scn", *flags, *start, "--out", tmp_path / "scn")
    assert load_any(tmp_path / "scn").settings.features.appearance == GLANCE
    assert in_process("eval", "scn", *flags, "--checkpoint", tmp_path / "scn")["rouge_l"] > 50


def test_stills_and_sentences_are_learnt_beside_the_videos(root, features, full_models, tmp_path):
    Image.fromarray(media.photo("astronaut")).save(tmp_path / "a.jpg")
    rows = [
        {"file": "a.jpg", "captions": ["an astronaut smiles"], "licence": "Attribution License"},
        {"file": "b.jpg", "captions": ["a zebra"], "licence": "Attribution-NonCommercial License"},
    ]
    (tmp_path / "stills.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "said.txt").write_text("A red bus.\r\n\r\na red bus\r\nA giraffe.", "utf-8-sig")
    shutil.copy(root / "small.json", tmp_path)
    out = shutil.copytree(features, tmp_path / "features")
    flags = ["--folder", root / "videos", "--out", out, "--models", full_models]
    flags += ["--stills", tmp_path / "stills.jsonl", "--sentences", tmp_path / "said.txt"]
    counts = in_process("features", *flags)
    assert (counts["train"], counts["stills"], counts["sentences"]) == (6, 1, 2)
    for kind in CAPTIONERS:
        in_process(*training(kind, out, tmp_path / kind, 2))
        words = set(load_any(tmp_path / kind).settings.vocabulary.words)
        assert words & {"astronaut", "giraffe", "zebra"} == {"astronaut", "giraffe"}

    [vectors] = (out / "sentences").iterdir()
    vectors.write_bytes(b"")
    with pytest.raises(BadSetup, match="run `earsight features` again"):
        Store(out).sentences()
    with pytest.raises(BadSetup, match="--sentences needs --backbone siglip2"):
        in_process("features", *flags, "--size", 171)


def test_the_papers_birrnn_learns_from_published_features_with_overlapping_events(
    own_full_models, tmp_path
):
    video = {"duration": 10, "timestamps": [[0, 10], [2, 5]], "sentences": ["A game.", "A goal."]}
    names = [f"v_{number}" for number in range(40)]
    (tmp_path / "train.json").write_text(json.dumps(dict.fromkeys(names, video)))
    (tmp_path / "val_1.json").write_text(json.dumps({"v_test": video, "v_gone": video}))
    with h5py.File(tmp_path / "c3d.hdf5", "w") as file:
        for name in [*names, "v_test"]:
            rows = np.random.default_rng(0).normal(size=(38, 500))
            rows[8:19] += 1
            file[f"{name}/c3d_features"] = rows
    flags = ["--activitynet", tmp_path, "--hdf5", tmp_path / "c3d.hdf5"]
    assert in_process("features", *flags, "--out", tmp_path / "features")["skipped"] == 1
    small = {"frames": 8, "proposer": {"width": 32}}
    (tmp_path / "small.json").write_text(json.dumps(SMALL | small))
    arguments = training("birrnn", tmp_path / "features", tmp_path / "birrnn", 2)
    in_process(*arguments, "--preset", "paper", "--forward-only", "--cell", "lstm")
    with pytest.raises(BadSetup, match="no backward encoder"):
        in_process("export", "--models", own_full_models, "--birrnn", tmp_path / "birrnn")

    in_process(*arguments[:-1], 150, "--preset", "paper")
    flags = ["--features", tmp_path / "features", "--checkpoint", tmp_path / "birrnn"]
    assert in_process("eval", "birrnn", *flags)["dense"]["recall"] > 50
    with pytest.raises(BadSetup, match="lacks the network that computes them"):
        in_process("export", "--models", own_full_models, "--birrnn", tmp_path / "birrnn")


@pytest.mark.parametrize("kind", CAPTIONERS)
def test_a_shipped_captioner_tells_each_event_once_live_or_not(full_client, kind):
    frames = media.still("chelsea", 6) + media.still("astronaut", 6) + media.flat(0, 3)
    content = media.container("mp4", frames)
    events = list(full_client.stream([content], live=False, captioner=kind))
    cat, person = captions(events)
    assert (cat.start, round(cat.end), round(person.start), person.end) == (0, 6, 6, 12)
    assert cat.text != person.text
    again = full_client.stream(media.pieces(content, 999), live=False, captioner=kind)
    assert comparable(again) == comparable(events)
    live = full_client.stream(
        media.jpeg_packets(frames[:8]), live=True, video="jpeg", captioner=kind
    )
    assert len(captions(live)) == 1


def test_a_captioners_own_frames_are_computed_only_for_its_captions(full_server, full_client):
    moving = [np.roll(media.photo("chelsea"), 8 * (number % 8 // 4), 1) for number in range(80)]
    before = full_server.metric("stage_items_total", stage="image")
    assert len(told(full_client, media.container("mp4", moving), "adl")) == 1
    # Of 20 changed views, one to open and one to close. The check may look at a box for each.
    assert 2 <= full_server.metric("stage_items_total", stage="image") - before <= 4


def test_offline_the_birrnn_gives_overlapping_events(full_client):
    content = media.container("mp4", media.still("chelsea", 8) + media.still("astronaut", 8))
    spans = [
        (each.start, each.end) for each in told(full_client, content, "birrnn", overlapping=True)
    ]
    assert any(after[0] < before[1] for before, after in pairwise(spans))
    assert spans[0][0] < 2
    assert spans[-1][1] > 14
    with pytest.raises(EarsightError, match="these do: birrnn"):
        told(full_client, content, "adl", overlapping=True)
    with pytest.raises(EarsightError, match="this source is live"):
        list(full_client.stream([content], live=True, captioner="birrnn", overlapping=True))


def test_a_site_is_learnt_from_the_vlms_labels_and_a_correction_stays(own_full_models, tmp_path):
    frames = [frame for name in ["chelsea", "coffee"] * 6 for frame in media.still(name, 1)]
    (tmp_path / "door.mp4").write_bytes(media.container("mp4", frames))
    (tmp_path / "model-labelled.csv").write_text(
        "video,start,end,caption,video_size\n"
        + "".join(f"{tmp_path / 'door.mp4'},{at},{at + 1},Tibbles\n" for at in (0, 2))
    )
    flags = ["--work", tmp_path, "--models", own_full_models, "--steps", 40]
    report = in_process("learn", tmp_path / "door.mp4", *flags)
    assert (tmp_path / "model-labelled.csv").read_text().count("Tibbles") == 2
    assert report["learnt"]["rouge_l"] > max(70, report["shipped_adl"]["rouge_l"])
    with Server(own_full_models) as server, Client(server.address) as client:
        assert "coffee" in told(client, clip("coffee"), "site")[0].text

    (tmp_path / "door.mp4").write_bytes(clip("rocket"))
    with pytest.raises(BadInput, match="has changed since it was labelled"):
        in_process("learn", tmp_path / "door.mp4", *flags)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("kind", CAPTIONERS)
def test_each_trains_on_cuda(features, tmp_path, kind):
    in_process(*training(kind, features, tmp_path / kind), "--device", "cuda")
    flags = ["--features", features, "--checkpoint", tmp_path / kind, "--device", "cuda"]
    assert in_process("eval", kind, *flags)["rouge_l"] > 50
