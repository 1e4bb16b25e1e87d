"""`earsight eval speech`: the word errors in recordings that are heard as one stream."""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any

from earsight_models.data.utterances import Utterance, as_one_stream, read_utterances
from earsight_models.scores.speech import word_errors
from earsight_server.config.tuning import TUNING
from earsight_server.media.audio import SAMPLE_RATE
from earsight_server.metrics import Metrics
from earsight_server.pipeline.speech.options import checked_language
from earsight_server.pipeline.speech.recording import speech_in
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device, usable_cores
from earsight_server.runtime.engine import Engine

from .truthfulness import HALVES

GAP_SECONDS = 0.5


def add_eval_parser(models: Any) -> None:
    parser = models.add_parser("speech", help="the share of spoken words that are written wrong")
    add = parser.add_argument
    about = "JSON lines, each with a recording's `file` and its `text`"
    add("--index", type=Path, required=True, metavar="FILE", help=about)
    add("--models", type=Path, default=default_folder(), metavar="DIR")
    add("--half", choices=HALVES, default="all", help="every other recording")
    add("--language", default="", metavar="CODE", help="otherwise it is found")
    about = "also score the same Whisper in transformers, given each recording of up to 30 s alone"
    add("--original", action="store_true", help=about)
    parser.set_defaults(run=_score)


def _score(args: argparse.Namespace) -> dict[str, Any]:
    bundle = Bundle.open(args.models)
    language = checked_language(bundle.manifest, args.language)
    utterances = read_utterances(args.index)[HALVES[args.half]]
    samples = as_one_stream(utterances, GAP_SECONDS)
    with closing(Engine(bundle, Device(threads=usable_cores()), Metrics(), [])) as engine:
        events = speech_in(engine, samples, SAMPLE_RATE, language, TUNING.speech)
        said = [each for each in events if each.final and each.text]
    written = {"word_errors": " ".join(each.text for each in said)}
    if args.original:
        written["original"] = _original(bundle.manifest.speech.source, utterances, language)
    spoken = " ".join(each.text for each in utterances)
    english = 2 * sum(each.language == "en" for each in said) >= len(said)
    scores = {name: word_errors(text, spoken, english) for name, text in written.items()}
    return {"recordings": len(utterances), "utterances": len(said), **scores}


def _original(source: str, utterances: list[Utterance], language: str) -> str:
    import transformers  # It takes seconds.

    transformers.logging.set_verbosity_error()
    network = transformers.WhisperForConditionalGeneration.from_pretrained(source)
    processor, texts = transformers.WhisperProcessor.from_pretrained(source), []
    for each in utterances:
        mel = processor(each.samples, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        tokens = network.generate(mel, language=language or None)
        texts += processor.batch_decode(tokens, skip_special_tokens=True)
    return " ".join(texts)
