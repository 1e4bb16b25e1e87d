"""Media, servers and bundles for tests."""
