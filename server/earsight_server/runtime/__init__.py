"""Runs ONNX graphs on a device, for all streams at once. It knows no model."""
