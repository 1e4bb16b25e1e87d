"""ADL, Bi-RRNN and SCN, which caption features."""
