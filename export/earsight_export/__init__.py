"""Turns checkpoints into a bundle of ONNX graphs."""
