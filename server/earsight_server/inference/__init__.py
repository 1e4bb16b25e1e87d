"""A module or a folder for each model. `registry` finds them."""
