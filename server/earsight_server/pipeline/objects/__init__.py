"""Objects that come and go: found where the view changes, followed, and named by two models."""
