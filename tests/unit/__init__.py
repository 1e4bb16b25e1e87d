"""Tests that need no bundle and no server."""
