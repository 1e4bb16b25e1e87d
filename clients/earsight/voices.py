"""Tells the sounds that are somebody talking from the rest."""

import re

from .events import Event, Sound

VOICE_LABEL = re.compile(r"speech|speak|convers|narrat|babbl|whisper|shout", re.IGNORECASE)
MOUTH_LABEL = re.compile(r"cough|sneez|laugh|yawn|breath|sigh|gasp|throat|hiccup", re.IGNORECASE)


def is_voice(event: Event) -> bool:
    """A danger is never taken for mere talk."""
    if not isinstance(event, Sound) or event.priority == "danger":
        return False
    return bool(VOICE_LABEL.search(event.label))


def may_be_voice(event: Event) -> bool:
    """A sound model can take a synthetic voice for any sound of the mouth."""
    return is_voice(event) or (isinstance(event, Sound) and bool(MOUTH_LABEL.search(event.label)))
