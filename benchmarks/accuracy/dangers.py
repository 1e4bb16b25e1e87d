"""Scores danger alerts and scenes through a running server. It takes about 3 minutes.

It scores only what no weight has learnt from and no threshold was set on: the last fifth of each
household sound, and UrbanSound8K without its fold 1.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.support import soundscapes
from benchmarks.support.harness import add_server_flags, served
from benchmarks.support.hearing import heard
from earsight import Client, Scene, Sound
from earsight_models.sound.recordings import (
    HOUSEHOLD_FOLDS,
    Recording,
    by_folder,
    media_files,
    read_household,
    read_urbansound8k,
)
from earsight_server.media.audio import SAMPLE_RATE, read_audio
from earsight_server.runtime.bundle import Bundle

MACHINES = ("air_conditioner", "engine_idling", "drilling", "jackhammer")
ESC50_DANGERS = ("siren", "car_horn", "glass_breaking")
FAINT = 0.01  # A peak of -40 dBFS.


def alerts(client: Client, samples: np.ndarray) -> list[Sound]:
    """Each as it was first told, so its `end` is the media time by which it was known."""
    sounds = (each for each in heard(client, samples) if isinstance(each, Sound))
    return [each for each in sounds if each.priority == "danger" and not each.final]


def score_share(client: Client, title: str, clips: Sequence[Recording]) -> None:
    raised = [
        (clip.label, told[0].label) for clip in clips if (told := alerts(client, clip.samples))
    ]
    usual = ", ".join(f"{n} {true} as {told}" for (true, told), n in Counter(raised).most_common(5))
    print(f"{title}: {len(raised)} of {len(clips)}, {len(raised) / len(clips):.1%}. {usual}")


def score_delay(client: Client, title: str, clips: Sequence[Recording]) -> list[float]:
    """Each clip begins in a room's noise, at any phase of the server's windows."""
    rng, delays = np.random.default_rng(0), []
    for clip in clips:
        mix, onset = soundscapes.in_a_room(clip.samples, rng)
        delays += [each.end - onset for each in alerts(client, mix)[:1]]
    if delays:
        median, late = np.percentile(delays, [50, 95])
        print(
            f"{title}: {len(delays)} of {len(clips)} told, after {median:.2f} s; p95 {late:.2f} s"
        )
    return delays


def score_quiet_hours(client: Client, folder: Path) -> None:
    minutes = enumerate(soundscapes.quiet_hours(folder, np.random.default_rng(0)))
    told = [(n, each.label) for n, minute in minutes for each in alerts(client, minute)]
    print(f"40 minutes each of room noise, speech and music raise {len(told)}, by minute: {told}")


def score_scenes(client: Client, folder: Path) -> None:
    for path in media_files(folder):
        events = heard(client, np.resize(read_audio(path), 60 * SAMPLE_RATE))
        told = {each.label for each in events if isinstance(each, Scene)}
        told |= {each.label for each in events if getattr(each, "priority", "") == "danger"}
        print(f"A minute of {path.stem}: {', '.join(sorted(told)) or 'no scene or danger'}")


def only(clips: Iterable[Recording], *labels: str, having: bool = True) -> list[Recording]:
    return [clip for clip in clips if (clip.label in labels) == having]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    about = "holds household/, alarms/, urbansound8k/, esc50/ and scenes/"
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=about)
    parser.add_argument("--unheard", type=Path, metavar="DIR", help="holds speech/ and music/")
    add_server_flags(parser, plot=False)
    args = parser.parse_args()

    home = [
        each for each in read_household(args.data / "household") if each.fold == HOUSEHOLD_FOLDS
    ]
    street = [each for each in read_urbansound8k(args.data / "urbansound8k") if each.fold != 1]
    esc50 = [
        Recording(name, read_audio(path)) for path, name, _ in by_folder(args.data / "esc50", 1)
    ]
    alarms = [Recording(path.stem, read_audio(path)) for path in media_files(args.data / "alarms")]
    faint = [Recording(a.label, a.samples * FAINT / np.abs(a.samples).max()) for a in alarms]
    rows = {
        "Screams": only(home, "Scream"),
        "Breaking glass": only(home, "Breaking glass"),
        "Real alarms": alarms,
        "Real alarms at -40 dBFS": faint,
        "Sirens and horns": only(street, "siren", "car_horn"),
        "ESC-50's dangers": only(esc50, *ESC50_DANGERS),
        "Other household clips": only(home, "Scream", "Breaking glass", having=False),
        "Machinery": only(street, *MACHINES),
        "Other street clips": only(street, *MACHINES, "siren", "car_horn", having=False),
        "ESC-50's other clips": only(esc50, *ESC50_DANGERS, having=False),
    }
    timed = {title: rows[title] for title in ("Screams", "Breaking glass", "Real alarms")}
    timed["Near sirens and horns"] = [each for each in rows["Sirens and horns"] if each.foreground]

    print(f"Sound model {Bundle.open(args.models).manifest.sound.name}")
    with served(args) as server, Client(server.address) as client:
        for title, clips in rows.items():
            score_share(client, title, clips)
        delays = [each for row in timed.items() for each in score_delay(client, *row)]
        print(f"All of those: p95 {np.percentile(delays, 95):.2f} s")
        score_scenes(client, args.data / "scenes")
        if args.unheard:
            score_quiet_hours(client, args.unheard)


if __name__ == "__main__":
    main()
