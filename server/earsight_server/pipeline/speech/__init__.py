"""Finds speech in one stream, and writes it down."""
