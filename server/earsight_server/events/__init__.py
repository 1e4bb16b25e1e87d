"""What events are, and how they are numbered, filtered and stored."""
