"""Turns checkpoints into a bundle of ONNX graphs."""

import earsight_server  # noqa: F401 (it must come before ONNX Runtime, to turn off its telemetry)
