"""The Bi-RRNN event proposer."""
