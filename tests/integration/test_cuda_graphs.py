"""The code and the fp16 graphs that CUDA uses. Each test runs on the CPU provider, and on a GPU
where there is one."""

import asyncio
import shutil
from contextlib import closing

import grpc
import pytest
import torch

from earsight import EarsightError
from earsight_export.bundle.publish import amend
from earsight_export.exporters.vlm.export import HALF_TOLERANCE, divergence
from earsight_export.onnx.parity import relative_error
from earsight_export.onnx.photos import CHECK, photos
from earsight_models.vlm.adapter import Adapter
from earsight_models.vlm.stock import StockVlm
from earsight_server.inference.registry import load_engine
from earsight_server.inference.vlm.model import CaptionRequest
from earsight_server.inference.vlm.registry import open_vlm
from earsight_server.inference.vlm.shared import SharedVlm
from earsight_server.runtime.bundle import Bundle
from earsight_server.runtime.device import Device
from earsight_server.runtime.graph import CPU, Graph
from tests.support import media
from tests.support.devices import greedy_graph, needs_gpu, on_each_device, with_buckets
from tests.support.engines import client_of
from tests.support.running import Server, captions, earsight

# What ONNX Runtime keeps on the CPU by choice, since it only works out shapes.
SHAPE_ARITHMETIC = {"Shape", "Concat", "Div", "Gather", "Slice", "Squeeze", "Unsqueeze", "Reshape"}


@pytest.fixture(scope="module")
def bundle(full_models, tmp_path_factory):
    def as_the_users_own(_, manifest):
        for captioner in manifest.clip_captioners:
            captioner.custom = True

    if (given := Bundle.open(full_models)).manifest.target == "cuda":
        yield given
        return
    # The small captioners are the same for any device, and carrying them over saves a minute.
    folder = shutil.copytree(full_models, tmp_path_factory.mktemp("cuda") / "bundle")
    amend(folder, as_the_users_own)
    result = earsight("export", "--device", "cuda", "--models", folder)
    assert result.returncode == 0, result.stderr
    yield Bundle.open(folder)
    shutil.rmtree(folder)


@on_each_device
def test_a_padded_batch_of_both_captioners_gives_what_each_gives_alone(bundle, name):
    device = with_buckets(name, 1, 4)
    fast, stock = bundle.manifest.captioners
    vlm = open_vlm(bundle.folder, fast, device)
    requests = [CaptionRequest(fast, each) for each in photos((*CHECK, "coffee"), fast.size)]
    requests.insert(1, CaptionRequest(stock, photos(CHECK, stock.size)[0]))
    together = vlm.captions(requests)
    assert together == [vlm.captions([request])[0] for request in requests]
    assert ["cat" in text for text in together] == [True, True, False, False]


@on_each_device
def test_streams_share_batches_and_one_without_memory_ends_alone(bundle, name, tmp_path):
    greedy = greedy_graph(tmp_path, with_buckets(name, 1, 4))
    frame = media.jpeg_packets(media.still("chelsea", 0.2))

    async def told(client):
        return captions([each async for each in client.stream(frame, live=True, video="jpeg")])

    async def run(engine):
        async with client_of(engine) as client:
            compute = engine.model(SharedVlm).runner._compute
            engine.model(SharedVlm).runner._compute = lambda _: greedy.batch([{"sizes": 10**17}])
            with pytest.raises(EarsightError, match="out of memory") as error:
                await told(client)
            assert error.value.code == grpc.StatusCode.RESOURCE_EXHAUSTED
            engine.model(SharedVlm).runner._compute = compute
            return await asyncio.gather(*(told(client) for _ in range(4)))

    with closing(load_engine(bundle, with_buckets(name, 1, 2))) as engine:
        assert ["cat" in caption.text for [caption] in asyncio.run(run(engine))] == [True] * 4


@needs_gpu
def test_cuda_agrees_with_torch_and_with_the_cpu(bundle):
    cuda, (fast, plain) = Device("cuda"), bundle.manifest.captioners
    vlm, stock = open_vlm(bundle.folder, fast, cuda), StockVlm()
    assert divergence(vlm, plain, stock, None) < 5 * HALF_TOLERANCE
    assert divergence(vlm, fast, stock, Adapter.load(Adapter.shipped())) < 5 * HALF_TOLERANCE
    appearance, motion = bundle.manifest.appearance, bundle.manifest.motion
    detector, image_text = bundle.manifest.detector, bundle.manifest.image_text
    for name, output, pixels in (
        (appearance.graph, "features", photos(CHECK, appearance.size)),
        (motion.graph, "features", photos(CHECK, motion.size, crops=8)[None]),
        (detector.graph, "chances", photos(CHECK, 448)),
        (image_text.image_graph, "vector", photos(CHECK, image_text.size)),
    ):
        graphs = [Graph(bundle.folder / name, each) for each in (cuda, Device())]
        assert relative_error(*(graph({"pixels": pixels})[output] for graph in graphs)) < 0.03, name


@needs_gpu
def test_no_compute_node_is_left_on_the_cpu(bundle):
    manifest, [vlm, _] = bundle.manifest, bundle.manifest.captioners
    names = [manifest.appearance.graph, manifest.motion.graph, vlm.vision_graph, vlm.decoder_graph]
    names += [vlm.merged_graph, manifest.detector.graph, manifest.image_text.image_graph]
    for name in names:
        parts = Graph(
            bundle.folder / name, Device("cuda")
        ).session.get_provider_graph_assignment_info()
        left = {node.op_type for part in parts if part.ep_name == CPU for node in part.get_nodes()}
        assert left <= SHAPE_ARITHMETIC, name


@needs_gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs torch with CUDA")
def test_a_server_that_decodes_on_the_gpu_stays_within_the_cap(bundle, tmp_path):
    free, _ = torch.cuda.mem_get_info()
    (tmp_path / "earsight.toml").write_text('device = "cuda"\nhardware_decoding = "cuda"')
    with Server(bundle.folder.parent, f"--config={tmp_path / 'earsight.toml'}") as server:
        assert "cat" in earsight("watch", media.SAMPLE, "--server", server.address).stdout
        assert free - torch.cuda.mem_get_info()[0] < 4e9
