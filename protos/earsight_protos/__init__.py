"""The generated `earsight.v1` messages and stubs, and the limits that both ends share."""
