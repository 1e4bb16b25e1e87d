"""Reads data sets, and users' own videos and captions."""
