"""Runs in faster-whisper's own environment: MODEL THREADS. For each .npy file that is named on
standard input, it prints the seconds, the CPU seconds and the text, as JSON."""

import json
import sys
import time

import numpy as np
from faster_whisper import WhisperModel  # type: ignore[import-not-found]

model = WhisperModel(sys.argv[1], "cpu", compute_type="int8", cpu_threads=int(sys.argv[2]))
for line in sys.stdin:
    samples, began, spent = np.load(line.strip()), time.perf_counter(), time.process_time()
    # Its quickest settings: greedy, with no timestamps, no second try and no search for a language.
    segments, _ = model.transcribe(
        samples, "en", beam_size=1, temperature=0, without_timestamps=True
    )
    text = "".join(each.text for each in segments)
    print(json.dumps([time.perf_counter() - began, time.process_time() - spent, text]), flush=True)
