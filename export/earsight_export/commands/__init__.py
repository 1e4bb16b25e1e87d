"""`earsight export`, `teach`, `learn` and `features`."""
