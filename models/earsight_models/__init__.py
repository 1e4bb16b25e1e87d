"""Earsight's torch networks, with their data, training and scoring."""
