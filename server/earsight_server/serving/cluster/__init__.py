"""The same pipeline on Ray Serve replicas, behind this server's own ports."""
