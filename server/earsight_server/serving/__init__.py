"""Who may call, how much they get, and where their streams run."""
