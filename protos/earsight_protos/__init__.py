"""What the client and the server share: the contract, its limits, and how a camera is opened."""
