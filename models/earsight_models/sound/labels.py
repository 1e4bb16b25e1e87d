"""The sounds that the SED network learns, and how each is told."""

from dataclasses import replace

from .network import SedSettings, Telling

DANGERS = ("Siren", "Alarm", "Horn", "Scream", "Breaking glass")
# A bark is over at once, but a sound that goes on must be heard to go on. Those that fans and
# engines resemble need more.
BRIEF, SPELL = Telling(0.75, 0.5), Telling(0.75, 1.0)
LASTING, DRONING = Telling(0.8, 2.0), Telling(0.95, 2.0)
TELLING = {
    "Siren": Telling(0.7, 0.5, certain=0.9),
    "Alarm": Telling(0.88, 0.5, certain=0.95),
    "Horn": Telling(0.7, 0.5, certain=0.8),
    "Scream": Telling(0.6, 0.5, certain=0.75),
    "Breaking glass": Telling(0.65, 0.5, certain=0.75),
    "Speech": Telling(0.75, 0.75),
    **dict.fromkeys(["Dog", "Sneeze", "Cough", "Door", "Knock", "Beep", "Bang"], BRIEF),
    **dict.fromkeys(["Rooster", "Crying baby", "Crying", "Laughter", "Yawn", "Breathing"], SPELL),
    **dict.fromkeys(["Dishes", "Keys", "Paper", "Clapping", "Typing", "Footsteps"], SPELL),
    **dict.fromkeys(["Doorbell", "Telephone", "Bird"], SPELL),
    **dict.fromkeys(["Music", "Rain", "Crackling fire", "Clock tick", "Running water"], LASTING),
    **dict.fromkeys(["Sea waves", "Helicopter", "Chainsaw", "Shaver", "Hair dryer"], DRONING),
}
# For checkpoints that do not say: the first release's, and imported ones.
UNSTATED = {
    "Siren": Telling(0.9, 1.0),
    "Alarm": Telling(0.95, 0.5),
    "Speech": Telling(0.75, 0.75),
    "Rooster": Telling(0.9, 0.75),
    "Crying baby": SPELL,
    **dict.fromkeys(["Music", "Clock tick", "Chainsaw"], Telling(0.75, 2.0)),
    **dict.fromkeys(["Rain", "Crackling fire"], LASTING),
    **dict.fromkeys(["Sea waves", "Helicopter"], DRONING),
}


def telling_of(settings: SedSettings) -> tuple[Telling, ...]:
    usual, own = (
        {name: UNSTATED.get(name, BRIEF) for name in settings.labels},
        dict(settings.thresholds),
    )
    return settings.telling or tuple(
        replace(usual[name], threshold=own.get(name, usual[name].threshold))
        for name in settings.labels
    )
