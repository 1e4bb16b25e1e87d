"""Faults that the user can mend. Their messages are shown as they are."""

STOPPING = "the server is stopping"


class BadInput(ValueError):
    """Media, a message or a data set cannot be used."""


class BadSetup(ValueError):
    """A bundle, a checkpoint, a setting or a device cannot be used."""


class MissingModel(BadSetup):
    """The bundle lacks a model that only some work needs. The message says how to add it."""


class NotFound(LookupError):
    """No such camera, or no such frame."""


class NotStored(Exception):
    """The store is turned off, or cannot be read."""


class Unauthenticated(Exception):
    """There is no token, or it is not known."""


class Forbidden(Exception):
    """The token is not for this."""


class CutShort(Exception):
    """A stream must end through no fault of its media. Its open events are closed first."""


class Unavailable(CutShort):
    """A camera is down, or the server is stopping."""


class Busy(CutShort):
    """The server is at one of its limits."""


class TimedOut(CutShort):
    """The client has been idle for too long."""


class OutOfMemory(Exception):
    """A graph could not get the memory for a run. It can be run again with less."""
