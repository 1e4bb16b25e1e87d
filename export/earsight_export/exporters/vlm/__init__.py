"""Exports SmolVLM2. Its graphs are written node by node, to use fused and int8 kernels."""
