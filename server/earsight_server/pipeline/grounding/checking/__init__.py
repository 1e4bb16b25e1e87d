"""Checks what a caption says against the witnesses, and mends it."""
