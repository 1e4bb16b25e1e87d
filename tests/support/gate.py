"""Holds a thread up, so that work gathers behind it."""

import threading


class Gate:
    """It opens at the end of its `with`, so that a failed test leaves no thread waiting."""

    def __init__(self):
        self.reached, self.open = threading.Event(), threading.Event()

    def wait(self):
        self.reached.set()
        self.open.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.open.set()
