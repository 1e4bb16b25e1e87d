"""Faults that the user can mend. Their messages are shown as they are."""


class BadInput(ValueError):
    """Media, a message or a data set cannot be used."""


class BadSetup(ValueError):
    """A bundle, a checkpoint, a setting or a device cannot be used."""


class NotFound(LookupError):
    """No such camera, or no such frame."""


class Unavailable(Exception):
    """A camera is down."""


class Busy(Exception):
    """The server is at one of its limits."""


class OutOfMemory(Exception):
    """A graph could not get the memory for a run. It can be run again with less."""
