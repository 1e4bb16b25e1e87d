"""Makes ONNX Runtime's CPU build behave as its CUDA build does, with or without a fault."""

import os
import sys
from pathlib import Path

import onnxruntime

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
real_graphs = {}  # For a folder whose graphs only have the right sizes, the one to load them from.
bound_runs = []  # The name of each graph that has run with I/O binding.


def install(replace, fault):
    """`replace` is a `setattr`. Returns each CUDA session's options, by its graph's name."""
    sessions, on_cpu = {}, onnxruntime.OrtValue.ortvalue_from_numpy
    bind_output = onnxruntime.IOBinding.bind_output

    class Session(onnxruntime.InferenceSession):
        def __init__(self, model, options, providers, **others):
            [(self.asked, settings)] = providers
            self.is_probe = isinstance(model, bytes)
            if not self.is_probe:
                model = Path(real_graphs.get(model.parent, model.parent), model.name)
                self.name = model.stem
                if self.asked == CUDA:
                    sessions[model.stem] = settings
            super().__init__(model, options, providers=[CPU], **others)

        def get_providers(self):
            return [CPU] if fault == "no card" else [self.asked, CPU]

        def run_with_iobinding(self, binding):
            bound_runs.append(self.name)
            super().run_with_iobinding(binding)

        def run(self, *arguments):
            if self.asked == CUDA and fault == "no cuDNN":
                raise RuntimeError("libcudnn.so.9: cannot open shared object file")
            if self.asked == CUDA and fault == "abort":
                print("Invalid handle. Cannot load symbol cudnnCreate", file=sys.stderr, flush=True)
                os._exit(134)
            if self.asked == CUDA and fault == "no kernel" and not self.is_probe:
                raise RuntimeError("no kernel image is available for execution on the device")
            return super().run(*arguments)

    replace(onnxruntime, "InferenceSession", Session)
    replace(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    replace(onnxruntime, "preload_dlls", lambda: print("Skip loading CUDA and cuDNN DLLs"))
    replace(onnxruntime.OrtValue, "ortvalue_from_numpy", lambda array, _="cpu": on_cpu(array))
    replace(onnxruntime.IOBinding, "bind_output", lambda io, name, _: bind_output(io, name))
    return sessions
