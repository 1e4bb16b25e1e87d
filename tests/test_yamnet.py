"""`earsight export yamnet`. Most of these need Google's file, in EARSIGHT_DATA."""

import functools
import http.server
import shutil
import threading

import numpy as np
import pytest

import media
from earsight import AudioFormat, Client, Scene
from earsight_export.build import Recipe, build_sounds
from earsight_export.publish import publish
from earsight_export.yamnet import export as yamnet
from earsight_export.yamnet import labels
from earsight_protos.earsight_pb2 import SoundOptions
from earsight_server.pipeline.audio import read_audio
from earsight_server.pipeline.bundle import Bundle
from earsight_server.pipeline.errors import BadSetup
from earsight_server.pipeline.vocabulary import Vocabulary
from running import Server, earsight, sounds


@pytest.fixture(scope="module")
def bundle(models, data, tmp_path_factory):
    folder = shutil.copytree(models, tmp_path_factory.mktemp("yamnet") / "bundle")
    result = earsight(
        "export", "yamnet", "--from", data / "yamnet/yamnet.tflite", "--models", folder
    )
    assert result.returncode == 0, result.stderr
    return Bundle.open(folder)


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """The address of a file in `tmp_path`, on a web server."""
    monkeypatch.setattr(yamnet, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/model"
        server.shutdown()


def test_a_failed_or_altered_download_says_what_to_do(mirror, tmp_path):
    with pytest.raises(BadSetup, match=r"404.*--from FILE"):
        yamnet.fetch(mirror)
    (tmp_path / "model").write_text("another model")
    with pytest.raises(BadSetup, match="SHA256"):
        yamnet.fetch(mirror)
    assert list((tmp_path / "cache").iterdir()) == []


def test_the_model_is_downloaded_once(mirror, data, tmp_path):
    shutil.copy(data / "yamnet/yamnet.tflite", tmp_path / "model")
    content = yamnet.checked(yamnet.fetch(mirror))
    (tmp_path / "model").unlink()
    assert yamnet.fetch(mirror).read_bytes() == content


def test_another_file_is_refused_and_nothing_is_written(tmp_path):
    result = earsight("export", "yamnet", "--from", media.SAMPLE, "--models", tmp_path / "bundle")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "is not Google's int8 YAMNet" in result.stderr


def test_scores_and_embeddings_match_litert_on_real_audio(bundle, data):
    samples = np.concatenate([read_audio(p) for p in sorted(data.glob("esc10/audio/*"))[::40]])
    errors = yamnet.strays(bundle.folder, bundle.manifest.sound, samples)
    assert max(errors.values()) < 0.08


def test_the_tables_name_real_labels_and_every_kind_of_a_danger_is_one(bundle):
    model = bundle.manifest.sound
    vocabulary, names = Vocabulary(model, [], SoundOptions()), [each.name for each in model.labels]
    sources = {names[vocabulary.source(index)] for index in range(521)}
    assert {*labels.DANGERS, *(n for each in labels.SOURCES.values() for n in each)} <= sources
    assert {*labels.BROAD, *labels.PLACES, *labels.UNTOLD, *labels.PARENTS} <= set(names)
    dangers = {each.name for each in model.labels if each.danger}
    assert {"Ambulance (siren)", "Toot", labels.SMOKE, "Shatter", "Screaming"} < dangers
    assert len(dangers) == 14


def test_the_server_hears_with_it(bundle, data):
    def heard(samples):
        packets = media.pcm_packets(samples)
        return list(client.stream(packets, live=False, audio=AudioFormat("pcm", media.RATE)))

    with Server(bundle.folder.parent) as server, Client(server.address) as client:
        assert "Sound model yamnet: 521 labels" in server.log()
        [dog] = sounds(heard(read_audio(data / "esc10/audio/1-30226-A-0.ogg")))
        [alarm] = sounds(heard(media.beeps(6)))
        baby = np.concatenate([read_audio(p) for p in sorted(data.glob("esc10/audio/1-*-20.*"))])
        scenes = [event.label for event in heard(baby) if isinstance(event, Scene) and event.final]
    assert dog.label in ("Bark", "Bow-wow", "Dog")
    assert (alarm.label, alarm.priority) == (labels.SMOKE, "danger")
    assert scenes == ["Inside, small room"]


def test_later_exports_keep_it_until_told_not_to(bundle, tmp_path):
    def exported(**changes):
        publish(folder, functools.partial(build_sounds, Recipe(**changes)))
        return sorted(Bundle.open(folder).manifest.files)

    folder = shutil.copytree(bundle.folder.parent, tmp_path / "bundle")
    assert exported() == ["yamnet.onnx", "yamnet.tflite"]
    assert exported(keep_yamnet=False) == ["scene.onnx", "sound.onnx"]
