"""The ways to a sentence about an event."""
