"""Media in, events out. Nothing here knows a transport."""
