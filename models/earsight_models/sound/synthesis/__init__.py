"""Synthetic sounds, for what has no openly licensed recordings. Each maker takes a random
generator and a length in seconds."""

from .background import (
    chirps,
    chords,
    clanks,
    clicks,
    held_tone,
    machine,
    melody,
    motor,
    screech,
    steady_noise,
    traffic,
)
from .dangers import alarm, horn, siren
from .signals import beep, doorbell, knock, telephone

__all__ = ["MAKERS", "alarm", "horn", "machine", "siren", "steady_noise"]

# A name in lower case is no label.
MAKERS = {
    "Siren": siren,
    "Alarm": alarm,
    "Horn": horn,
    "Beep": beep,
    "Doorbell": doorbell,
    "Knock": knock,
    "Telephone": telephone,
    "noise": steady_noise,
    "traffic": traffic,
    "machine": machine,
    "motor": motor,
    "screech": screech,
    "chirps": chirps,
    "clicks": clicks,
    "clanks": clanks,
    "tone": held_tone,
    "melody": melody,
    "chords": chords,
}
