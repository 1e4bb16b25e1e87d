"""A module or a folder for each model, from its weights to checked graphs."""
