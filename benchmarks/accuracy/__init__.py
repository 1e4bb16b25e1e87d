"""How often it is right."""
