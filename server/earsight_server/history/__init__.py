"""The cameras' stored events: keeping, listing, searching and summing them up."""
