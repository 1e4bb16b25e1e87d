"""`earsight serve`, `secure` and `health`."""
