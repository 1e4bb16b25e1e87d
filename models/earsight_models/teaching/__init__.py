"""Learns a user's own sounds from few labels."""
