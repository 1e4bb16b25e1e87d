"""What is asked of the first release's files: by that release once, and by the tests since."""

import math

import numpy as np
import torch

from earsight import AudioFormat
from earsight_server.media.audio import read_audio
from tests.support import media
from tests.support.paths import RELEASED
from tests.support.running import captions, sounds

DAY = RELEASED / "home/day.opus"


def heard(client, samples):
    packets, audio = media.pcm_packets(samples), AudioFormat("pcm", media.RATE)
    events = client.stream(packets, live=False, audio=audio)
    return [[e.label, e.priority, round(e.start)] for e in sounds(events)]


def told(client):
    frames = media.jpeg_packets(media.still("chelsea", 5) + media.still("rocket", 5))
    seen = captions(client.stream(frames, live=False, video="jpeg"))
    return {
        "captions": [[each.text, round(each.start)] for each in seen],
        "answer": client.describe(frames[0].data, question="Is there a cat?").text,
        "beeps": heard(client, media.beeps(3)),
        "day": heard(client, read_audio(DAY)),
    }


@torch.no_grad()
def checkpoint_scores(network):
    """The scores and the embedding, of beeps and then of silence."""
    samples = np.stack([media.beeps(2), media.silence(2)])[:, : network.settings.samples]
    return torch.cat(network(torch.tensor(samples).float()), 1).flatten().tolist()


def motion_features(store):
    """Each event's captions, its first and last steps, and the sum of its features."""
    return [
        [*event.captions, steps[0], steps[-1], math.fsum(video.rows["motion"][steps].flat)]
        for video in store.split("train", store.kinds)
        for event, steps in zip(video.events, video.spans(), strict=True)
    ]
