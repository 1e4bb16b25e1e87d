"""SmolVLM2 as transformers runs it: the source of the export, and what it is checked against."""

from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

SOURCE = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
PROMPT = "Provide a one-sentence caption for the provided image."


class StockVlm:
    def __init__(self) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.model: Any = transformers.AutoModelForImageTextToText.from_pretrained(
            SOURCE, dtype=torch.float32
        ).requires_grad_(False)
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(SOURCE)
        self.size: int = self.model.config.vision_config.image_size
        self.end_token: int = self.model.generation_config.eos_token_id
        side = self.size // self.model.config.vision_config.patch_size
        image = "<image>" * (side // self.model.config.scale_factor) ** 2
        # The model's chat template, for an image that is not split into tiles.
        self.prompt: list[int] = self.tokenizer.encode(
            f"<|im_start|>User:<fake_token_around_image><global-img>{image}"
            f"<fake_token_around_image>{PROMPT}<end_of_utterance>\nAssistant:"
        )

    def answer(self, pixels: np.ndarray, max_tokens: int) -> tuple[list[int], Tensor]:
        """The greedy answer for a (size, size, 3) frame, and the logits behind each token."""
        result = self.model.generate(
            input_ids=torch.tensor([self.prompt]),
            pixel_values=torch.tensor(pixels).permute(2, 0, 1)[None, None] / 127.5 - 1,
            max_new_tokens=max_tokens,
            do_sample=False,
            use_cache=True,
            output_logits=True,
            return_dict_in_generate=True,
        )
        return result.sequences[0, len(self.prompt) :].tolist(), torch.cat(result.logits)
