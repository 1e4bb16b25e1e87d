"""The configuration file's tables, and the thresholds that steer events."""
