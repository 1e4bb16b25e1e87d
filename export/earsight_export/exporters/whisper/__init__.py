"""Exports Whisper, which writes down speech."""
