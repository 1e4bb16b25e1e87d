"""Captioned videos: the published sets, and a user's own folder."""
