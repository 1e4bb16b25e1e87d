"""The time to write down utterances of 1 to 10 s, beside faster-whisper in int8.

    python -m venv PEER && PEER/bin/pip install faster-whisper
    PYTHONPATH=$(PEER/bin/python -c "import site; print(*site.getsitepackages())") \\
        python -m ctranslate2.converters.transformers --model openai/whisper-base \\
        --quantization int8 --copy_files tokenizer.json --output_dir PEER/whisper-base
    python -m benchmarks.speed.speech INDEX --peer PEER
"""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.support.harness import THREADS, machine
from earsight_models.data.utterances import Utterance, as_one_stream, read_utterances
from earsight_models.scores.speech import word_errors
from earsight_protos import earsight_pb2 as pb
from earsight_server.media.audio import SAMPLE_RATE
from earsight_server.metrics import Metrics
from earsight_server.pipeline.speech.recording import transcribe
from earsight_server.runtime.bundle import Bundle, default_folder
from earsight_server.runtime.device import Device
from earsight_server.runtime.engine import Engine

PEER = Path(__file__).parents[1] / "support/faster_whisper_peer.py"
LENGTHS = ((1, 4), (4, 7), (7, 10), (1, 10))  # In seconds.
Result = tuple[float, float, str]  # Seconds, CPU seconds and the text.


def ours(engine: Engine, utterance: Utterance) -> Result:
    """All that Transcribe does, with the sound model's listening and finding a language."""
    pcm = as_one_stream([utterance], 0).tobytes()
    began, spent = time.perf_counter(), time.process_time()
    text = transcribe(engine, pb.TranscribeRequest(pcm=pcm, sample_rate=SAMPLE_RATE)).text
    return time.perf_counter() - began, time.process_time() - spent, text


def theirs(peer: subprocess.Popen[str], utterance: Utterance) -> Result:
    assert peer.stdout
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "samples.npy"), utterance.samples)
        print(path, file=peer.stdin, flush=True)
        return tuple(json.loads(peer.stdout.readline()))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("index", type=Path, help="as for `earsight eval speech`, in English")
    parser.add_argument("--peer", type=Path, required=True, metavar="DIR")
    parser.add_argument("--models", type=Path, default=default_folder(), metavar="DIR")
    parser.add_argument("--threads", type=int, default=THREADS, metavar="N")
    args = parser.parse_args()
    clips = [each for each in read_utterances(args.index) if len(each.samples) <= 10 * SAMPLE_RATE]
    command = [args.peer / "bin/python", "-I", PEER, args.peer / "whisper-base", str(args.threads)]
    engine = Engine(Bundle.open(args.models), Device(threads=args.threads), Metrics(), [])
    pipe = subprocess.PIPE
    with closing(engine), subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer:
        # In turns, so that both meet the same load. The first turn warms up.
        pairs = [(ours(engine, each), theirs(peer, each)) for each in [clips[0], *clips]][1:]
    print(f"{machine('cpu')}, on {args.threads}. Earsight, then faster-whisper:")
    seconds = np.array([len(each.samples) / SAMPLE_RATE for each in clips])
    times = np.array([[result[:2] for result in pair] for pair in pairs])
    for low, high in LENGTHS:
        if len(chosen := times[(low <= seconds) & (seconds <= high)]):
            (wall, cpu), (their_wall, their_cpu) = 1000 * chosen.mean(0)
            print(
                f"{len(chosen)} of {low} to {high} s: {wall:.0f} and {their_wall:.0f} ms, "
                f"{their_wall / wall:.1f}x; CPU {cpu:.0f} and {their_cpu:.0f} ms, "
                f"{their_cpu / cpu:.1f}x"
            )
    spoken = " ".join(each.text for each in clips)
    written = (" ".join(pair[side][2] for pair in pairs) for side in (0, 1))
    print(
        "Word errors:", " and ".join(f"{word_errors(each, spoken, True):.1%}" for each in written)
    )


if __name__ == "__main__":
    main()
