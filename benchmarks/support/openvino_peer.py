"""Captions JPEG frames with OpenVINO: one a line in base64, and a line of text for each.

It runs in the environment that build-openvino.sh makes, and so imports nothing of Earsight's.
"""

import base64
import io
import sys

from optimum.intel import OVModelForVisualCausalLM  # type: ignore[import-not-found]
from PIL import Image
from transformers import AutoProcessor


def main(folder: str, threads: str, prompt: str, max_tokens: str) -> None:
    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    model = OVModelForVisualCausalLM.from_pretrained(folder, ov_config=settings)
    processor = AutoProcessor.from_pretrained(folder)  # type: ignore[no-untyped-call]
    processor.image_processor.do_image_splitting = processor.image_processor.do_resize = False
    parts = [{"type": "image"}, {"type": "text", "text": prompt}]
    text = processor.apply_chat_template(
        [{"role": "user", "content": parts}], add_generation_prompt=True
    )
    stops = [model.generation_config.eos_token_id, *processor.tokenizer.encode(".")]
    for line in sys.stdin:
        image = Image.open(io.BytesIO(base64.b64decode(line)))
        inputs = processor(text=text, images=[image], return_tensors="pt")
        assert inputs.pixel_values.shape[1:] == (1, 3, image.height, image.width)
        tokens = model.generate(
            **inputs, max_new_tokens=int(max_tokens), do_sample=False, eos_token_id=stops
        )
        said = processor.decode(tokens[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        print(" ".join(said.split()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
