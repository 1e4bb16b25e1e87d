"""The Earsight server. Nothing here imports torch."""

import os

# Unless this is set before it loads, ONNX Runtime reports on its use to its maker.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
