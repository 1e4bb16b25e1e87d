"""The page: its files, and the web routes through which it reaches the hub."""
