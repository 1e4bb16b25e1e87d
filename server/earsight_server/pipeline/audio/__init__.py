"""Sound in, sounds and scenes out."""
