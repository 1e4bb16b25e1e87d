"""YAMNet's conversion, and what it hears. Most of these need Google's file, in EARSIGHT_DATA."""

import shutil

import numpy as np
import pytest

from earsight import AudioFormat, Client, Scene
from earsight_export.exporters.yamnet import export as yamnet
from earsight_export.exporters.yamnet import labels
from earsight_models.sound.recordings import UNLABELLED, Recording
from earsight_models.sound.teacher import Teacher
from earsight_protos.earsight_pb2 import SoundOptions
from earsight_server.inference.sound import SoundScorer, at_rest
from earsight_server.media.audio import HOP_SAMPLES, Windows, read_audio
from earsight_server.pipeline.audio.labels import SoundLabels
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.graph import Graph
from tests.support import media
from tests.support.alarms import temporal_three
from tests.support.running import Server, earsight, sounds


@pytest.fixture(scope="module")
def bundle(models, data, tmp_path_factory):
    folder = shutil.copytree(models, tmp_path_factory.mktemp("yamnet") / "bundle")
    result = earsight(
        "export", "yamnet", "--from", data / "yamnet/yamnet.tflite", "--models", folder
    )
    assert result.returncode == 0, result.stderr
    return Bundle.open(folder)


def test_another_file_is_refused_and_nothing_is_written(tmp_path):
    result = earsight("export", "yamnet", "--from", media.SAMPLE, "--models", tmp_path / "bundle")
    assert (result.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "is not Google's int8 YAMNet" in result.stderr


def test_scores_and_embeddings_match_litert_on_real_audio(data, tmp_path):
    samples = np.concatenate([read_audio(p) for p in sorted(data.glob("esc10/audio/*"))[::40]])
    alone = yamnet.convert(tmp_path, (data / "yamnet/yamnet.tflite").read_bytes())
    errors = yamnet.strays(tmp_path, alone, samples)
    assert max(errors.values()) < 0.08


def test_fusion_changes_only_the_dangers_and_hears_what_yamnet_alone_does_not(
    bundle, data, tmp_path
):
    def peaks(folder, model):
        graph = Graph(folder / model.graph)
        scorer = SoundScorer(model, graph.one, at_rest(model, graph))
        heard = [scorer.hear(each) for _, each in Windows(model.window, HOP_SAMPLES).add(samples)]
        return (np.max([each[name] for each in heard], 0) for name in ("scores", "embedding"))

    samples, fused = np.float32(temporal_three(520) / 30), bundle.manifest.sound
    alone = yamnet.convert(tmp_path, (data / "yamnet/yamnet.tflite").read_bytes())
    (before, embedding), (after, kept) = peaks(tmp_path, alone), peaks(bundle.folder, fused)
    harmless = [not each.danger for each in fused.labels]
    assert np.array_equal(embedding, kept)
    assert np.array_equal(before[harmless], after[harmless])
    smoke = [each.name for each in fused.labels].index(labels.SMOKE)
    assert before[smoke] < fused.labels[smoke].threshold < after[smoke]


def test_the_tables_name_real_labels_and_every_kind_of_a_danger_is_one(bundle):
    model = bundle.manifest.sound
    vocabulary, names = SoundLabels(model, [], SoundOptions()), [each.name for each in model.labels]
    sources = {names[vocabulary.source(index)] for index in range(521)}
    assert {*labels.DANGERS, *(n for each in labels.SOURCES.values() for n in each)} <= sources
    assert {*labels.BROAD, *labels.PLACES, *labels.UNTOLD, *labels.PARENTS} <= set(names)
    dangers = {each.name for each in model.labels if each.danger}
    assert {"Ambulance (siren)", "Toot", labels.SMOKE, "Shatter", "Screaming"} < dangers
    assert len(dangers) == 14


def test_as_a_teacher_it_names_only_a_recording_that_has_no_label(bundle, data):
    teacher, bark = Teacher(bundle), read_audio(data / "esc10/audio/1-30226-A-0.ogg")
    assert teacher.labelled(Recording(UNLABELLED, bark)).label == "Dog"
    assert teacher.labelled(Recording("Scream", bark)).label == "Scream"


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
