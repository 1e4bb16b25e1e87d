"""What the first release stored still opens, and means what it did. That release wrote every file
in `released/`, and its own results: see `released/README.md`."""

import json
import shutil

import pytest

from earsight import Client
from earsight_export.bundle.build import Recipe, build_sounds
from earsight_export.bundle.publish import publish
from earsight_models.checkpoint import fingerprint
from earsight_models.data.features.store import Store
from earsight_models.motion.network import C3d
from earsight_models.sound.network import Sed
from earsight_models.teaching.lesson import Lesson
from earsight_models.teaching.methods import METHODS
from earsight_server.media.audio import read_audio
from earsight_server.runtime.bundle import FORMAT, Bundle, read_manifest
from tests.support.paths import RELEASED
from tests.support.released_results import DAY, checkpoint_scores, heard, motion_features, told
from tests.support.running import Server
from tests.support.tiny_graphs import write_sight

RESULTS = json.loads((RELEASED / "results.json").read_text())
TAUGHT = [
    ["Doorbell", "normal", 2],
    ["Kettle", "danger", 12],
    ["Kettle", "danger", 22],
    ["Doorbell", "normal", 27],
]


@pytest.fixture
def released(tmp_path):
    """A copy, since opening some of it writes beside it."""
    return shutil.copytree(RELEASED, tmp_path / "released")


def test_a_bundle_of_format_5_is_whole_and_tells_what_it_told(released):
    bundle = Bundle.open(released / "bundle")
    bundle.require_undamaged()
    assert (read_manifest(bundle.folder.parent).format, bundle.manifest.format) == (5, FORMAT)
    assert set(bundle.manifest.checksums) == {path.name for path in bundle.folder.iterdir()}
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(released / "empty")}
    with Server(released / "bundle", env=offline) as server, Client(server.address) as client:
        now = told(client)
        assert now["answer"].endswith("run `earsight export --upgrade`.")  # It lacks those models.
        assert now == RESULTS["told"] | {"answer": now["answer"]}
        assert "cannot be had from huggingface.co" in server.log()
        assert "run `earsight export --upgrade" in server.log()
    assert read_manifest(released / "bundle").format == 5
    assert RESULTS["told"]["day"] == TAUGHT


def test_a_taught_sound_outlasts_a_new_export_with_another_sound_model(released):
    def export(graphs, old):
        manifest = write_sight(graphs)
        manifest.MergeFrom(build_sounds(Recipe("cpu", sed=Sed.shipped()), graphs, old))
        return manifest

    old = Bundle.open(folder := released / "bundle").manifest
    publish(folder, export)
    new = Bundle.open(folder).manifest
    assert (new.sound.name == old.sound.name, new.taught) == (False, old.taught)
    with Server(folder) as server, Client(server.address) as client:
        events = heard(client, read_audio(DAY))
    assert [each for each in events if each[0] in ("Doorbell", "Kettle")] == TAUGHT


def test_a_checkpoint_gives_the_scores_that_it_gave():
    scores = checkpoint_scores(Sed.load(RELEASED / "sed.safetensors"))
    assert scores == pytest.approx(RESULTS["scores"], abs=1e-3)


def test_answers_still_belong_to_their_clips_and_teach_the_same_sounds(released):
    home, work = released / "home", released / "home/earsight-teach"
    stored = json.loads((work / "answers.json").read_text())
    bundle = Bundle.open(released / "bundle")
    lesson = Lesson(home, work, METHODS["embedding"], bundle, len(stored["answers"]), 0)
    assert {lesson.clips[n].name: label for n, label in lesson.answers.items()} == stored["answers"]
    assert (lesson.questions(), lesson.answer_file.stored.dangers) == ([], ["Kettle"])
    # By this name, teaching again replaces the bundle's model and does not add a second.
    assert [each.name for each in bundle.manifest.taught] == [f"taught-{stored['lesson']}"]
    assert lesson.answer_file.stored.lesson == stored["lesson"]
    recogniser, _ = lesson.learn()
    for clip, label in lesson.answers.items():
        assert recogniser.told(clip) == {label} - {"None of these"}


def test_features_open_with_their_captions_and_the_network_that_made_them(tmp_path):
    store = Store(RELEASED / "features")
    assert motion_features(store) == RESULTS["motion"]
    [(name, content)] = store.networks(store.kinds).items()
    assert name == store.kinds.motion.c3d == fingerprint(content)
    (tmp_path / "c3d").write_bytes(content)
    assert C3d.load(tmp_path / "c3d").units == store.kinds.motion.units
