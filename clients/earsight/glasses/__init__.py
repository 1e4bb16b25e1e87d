"""The reference client for a wearable: it sends little, speaks, and says when it cannot help."""
