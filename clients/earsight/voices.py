"""Tells the sounds that are somebody talking from the rest."""

import re

from .events import Event, Sound

VOICE_LABEL = re.compile(r"speech|speak|convers|narrat|babbl|whisper|shout", re.IGNORECASE)


def is_voice(event: Event) -> bool:
    """A danger is never taken for mere talk."""
    if not isinstance(event, Sound) or event.priority == "danger":
        return False
    return bool(VOICE_LABEL.search(event.label))
