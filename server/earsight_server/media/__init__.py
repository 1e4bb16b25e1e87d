"""Bytes to timed frames, upright pictures and mono sound."""
