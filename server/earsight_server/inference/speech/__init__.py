"""The model that writes down speech."""
