"""The Earsight server. Nothing here imports torch."""
