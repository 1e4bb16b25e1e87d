"""The cameras that the operator has configured: pulling them, and sharing their events."""
