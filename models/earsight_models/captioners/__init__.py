"""The small captioners: ADL, Bi-RRNN and SCN."""
