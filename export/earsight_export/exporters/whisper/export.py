"""Calibrates, writes and checks Whisper's graphs."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch

from earsight_export.exporters.pretrained import load_model, load_tokenizer
from earsight_export.onnx.linear import observed
from earsight_export.onnx.parity import SAMPLE, SAMPLE_WORDS, require_close
from earsight_protos.bundle_pb2 import Manifest, SpeechModel
from earsight_server.inference.speech.padding import PLACE_SAMPLES
from earsight_server.inference.speech.whisper import Whisper
from earsight_server.media.audio import SAMPLE_RATE, read_audio
from earsight_server.runtime.device import Device, usable_cores

from .decoder import write_decoder
from .encoder import write_encoder

SIZES = {size: f"openai/whisper-{size}" for size in ("tiny", "base", "small")}
SOURCE = SIZES["base"]
SPEECH_SECONDS = 5.5  # Of the sample. Its words begin at 1 s.
VOICE_SPEEDS = (0.7, 0.85, 1.2, 1.35)  # Each gives the sample's voice another pitch.
SINKS = 64
# Mean KL divergence of the next token, in nats.
INT8_TOLERANCE, HALF_TOLERANCE, SAMPLED_TOLERANCE = 0.05, 0.002, 0.1


def export_whisper(folder: Path, quantise: bool, source: str = SOURCE) -> Manifest:
    original, speech = Original(source), read_audio(SAMPLE, SPEECH_SECONDS)
    network, config = original.network, original.network.generation_config
    model = SpeechModel(
        source=source,
        encoder_graph="speech-encoder.onnx",
        decoder_graph="speech-decoder.onnx",
        tokenizer="speech-tokenizer.json",
        languages=sorted(name.strip("<|>") for name in config.lang_to_id),
        unsaid=[token for token in config.suppress_tokens if token < config.eos_token_id],
        sinks=_sinks(original, speech[SAMPLE_RATE : 2 * SAMPLE_RATE]),
    )
    with observed(network) if quantise else nullcontext() as statistics:
        if quantise:
            original(_other_voices(speech), original.tokens(len(VOICE_SPEEDS)))
    write_encoder(network.model, original.extractor, statistics, folder / model.encoder_graph)
    write_decoder(network, statistics, folder / model.decoder_graph)
    original.tokenizer.save(str(folder / model.tokenizer), pretty=False)

    exported = Whisper(model, folder.joinpath, Device(threads=usable_cores()))
    expected = original(speech, tokens := original.tokens(1)).logits[0].log_softmax(1)
    for name, whole, tolerance in (
        ("speech model", True, INT8_TOLERANCE if quantise else HALF_TOLERANCE),
        ("speech model on a sample of its padding", False, SAMPLED_TOLERANCE),
    ):
        reader = exported.hear(speech, whole)
        steps = (reader.after((*tokens[: last + 1],)) for last in range(len(tokens)))
        actual = torch.tensor(np.array([step.scores for step in steps]))
        error = torch.nn.functional.kl_div(actual, expected, reduction="batchmean", log_target=True)
        require_close(name, float(error), tolerance)
    return Manifest(speech=model)


class Original:
    """Whisper in torch."""

    def __init__(self, source: str) -> None:
        from transformers import WhisperFeatureExtractor  # It takes seconds.

        self.network = load_model("WhisperForConditionalGeneration", source)
        self.extractor = WhisperFeatureExtractor(self.network.config.num_mel_bins)
        self.tokenizer = load_tokenizer(source)

    def tokens(self, repeats: int) -> list[int]:
        """The prompt for English, and the sample's words so many times."""
        text = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
        text += f" {SAMPLE_WORDS}" * repeats
        return list(self.tokenizer.encode(text, add_special_tokens=False).ids)

    def __call__(self, samples: np.ndarray, tokens: list[int], attention: bool = False) -> Any:
        self.network.set_attn_implementation("eager" if attention else "sdpa")
        mel = self.extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        heard = self.network.model.encoder(mel)
        return self.network(
            encoder_outputs=heard,
            decoder_input_ids=torch.tensor([tokens]),
            output_attentions=attention,
            use_cache=False,
        )


def _sinks(original: Original, words: np.ndarray) -> list[int]:
    """The places of padding that the decoder attends to most."""
    layers = original(words, original.tokens(0), attention=True).cross_attentions
    attention = torch.cat(layers).mean((0, 1, 2))
    attention[: 3 * len(words) // (2 * PLACE_SAMPLES)] = 0  # The words, and their surroundings.
    return sorted(attention.topk(SINKS).indices.tolist())


def _other_voices(speech: np.ndarray) -> np.ndarray:
    """In a room's noise."""
    times = np.arange(len(speech))
    voices = [np.interp(np.arange(0, len(speech), speed), times, speech) for speed in VOICE_SPEEDS]
    joined = np.concatenate(voices)
    return joined + np.random.default_rng(0).normal(0, 0.003, len(joined))
