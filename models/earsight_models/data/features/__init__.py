"""Computes and stores the features that the small captioners learn from."""
