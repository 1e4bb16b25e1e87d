"""Another SmolVLM, in place of the default."""

import pytest
import torch
import transformers

from earsight_export.bundle.build import Recipe, choose_vlm
from earsight_export.exporters.vlm.export import export_vlm
from earsight_models.vlm.adapter import Adapter
from earsight_models.vlm.stock import SOURCE, StockVlm
from earsight_protos.bundle_pb2 import Manifest
from earsight_server.errors import BadSetup
from earsight_server.runtime.bundle import Bundle

pytestmark = pytest.mark.slow


def test_a_model_of_another_shape_is_exported_checked_and_kept(tmp_path):
    config = transformers.AutoConfig.from_pretrained(SOURCE)
    config.text_config.update({"num_hidden_layers": 2, "intermediate_size": 256})
    config.vision_config.update({"num_hidden_layers": 1, "intermediate_size": 256})
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config)
    model.generation_config = transformers.GenerationConfig.from_pretrained(SOURCE)
    model.save_pretrained(source := str(tmp_path / "weights"))
    transformers.AutoTokenizer.from_pretrained(SOURCE).save_pretrained(source)

    captioners = export_vlm(tmp_path, False, *choose_vlm(Recipe("cpu", vlm=source), None))
    assert [(m.source, m.adapter, m.answers) for m in captioners] == [
        (source, 0, False),
        (source, 0, True),
    ]
    old = Bundle(tmp_path, Manifest(captioners=captioners))
    assert choose_vlm(Recipe("cpu"), old) == (source, None)
    assert choose_vlm(Recipe("cpu", vlm=SOURCE), old) == (SOURCE, Adapter.shipped())


def test_a_model_of_another_type_is_refused_by_name(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(BadSetup, match="'gpt2': only SmolVLM2"):
        StockVlm(str(tmp_path))
