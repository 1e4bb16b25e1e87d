"""Features of captioned videos, computed once for all the small captioners."""
