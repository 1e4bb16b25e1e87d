"""Chooses what a bundle holds, and publishes it in one step."""
