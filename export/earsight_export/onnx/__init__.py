"""Writing, tracing, quantising and checking ONNX graphs."""
