"""The adapter that makes the fast captioner brief and plain."""
