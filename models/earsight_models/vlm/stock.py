"""SmolVLM2 as transformers runs it: the source of the export, and what it is checked against."""

from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from torch.nn.functional import interpolate

from earsight_server.errors import BadSetup
from earsight_server.runtime.migration import SMOLVLM_TEMPLATE

SOURCE = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
PROMPT = "Provide a one-sentence caption for the provided image."


class StockVlm:
    architecture, template = "smolvlm", SMOLVLM_TEMPLATE

    def __init__(self, source: str = SOURCE) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        _require_smolvlm(source)
        self.model: Any = transformers.AutoModelForImageTextToText.from_pretrained(
            source, dtype=torch.float32
        ).requires_grad_(False)
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source)
        self.size: int = self.model.config.vision_config.image_size
        self.end_token: int = self.model.generation_config.eos_token_id
        self._side = self.size // self.model.config.vision_config.patch_size

    def prompt(self, question: str = PROMPT) -> list[int]:
        """The model's chat template, for an image that is not split into tiles."""
        template = self.template
        patches = template.patch * (self._side // self.model.config.scale_factor) ** 2
        images = template.whole.format(patches=patches)
        return self.tokenizer.encode(
            template.turn.format(images=images, question=question, opening="")
        )

    def see(self, pixels: np.ndarray) -> Tensor:
        """The image tokens of a frame that may be smaller than the tower's own size."""
        tower = self.model.model.vision_model
        patches = tower.embeddings.patch_embedding(scaled(pixels)[None])
        places = tower.embeddings.position_embedding.weight.T.unflatten(1, (self._side, -1))
        x = patches + interpolate(places[None], patches.shape[2:], None, "bicubic", True)
        x = tower.post_layernorm(tower.encoder(x.flatten(2).mT).last_hidden_state)
        x = interpolate(x.mT.reshape(patches.shape), self._side, None, "bilinear", True)
        return self.model.model.connector(x.flatten(2).mT.contiguous())[0]

    def embedded(self, tokens: Tensor, images: Tensor) -> Tensor:
        """(batch, tokens) -> (batch, tokens, width), with the images in their placeholders."""
        is_image = (tokens == self.model.config.image_token_id)[..., None]
        return self.model.get_input_embeddings()(tokens).masked_scatter(is_image, images)

    def answer(self, prompt: list[int], image: Tensor, max_tokens: int) -> tuple[list[int], Tensor]:
        """The greedy answer, and the logits behind each of its tokens."""
        result = self.model.generate(
            inputs_embeds=self.embedded(torch.tensor([prompt]), image),
            max_new_tokens=max_tokens,
            do_sample=False,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return result.sequences[0].tolist(), torch.cat(result.logits)


def _require_smolvlm(source: str) -> None:
    """Before its weights are downloaded."""
    try:
        kind = transformers.PretrainedConfig.get_config_dict(source)[0].get("model_type")
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise BadSetup(
            f"{source} cannot be had from huggingface.co or a folder: {cause}"
        ) from error
    if kind != "smolvlm":
        raise BadSetup(f"{source} is a model of the type {kind!r}: only SmolVLM2 can be exported")


def scaled(pixels: np.ndarray) -> Tensor:
    """(..., size, size, 3) uint8 -> (..., 3, size, size), from -1 to 1."""
    return torch.tensor(pixels).movedim(-1, -3) / 127.5 - 1
