from itertools import count, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earsight_protos.bundle_pb2 import ProposerModel
from earsight_server.config.tuning import TUNING
from earsight_server.inference.features import Observation
from earsight_server.inference.proposer import AGES, StepScores
from earsight_server.pipeline.video.captioners.keyframes import Keyframe, Keyframes
from earsight_server.pipeline.video.repeats import RepeatMerger
from earsight_server.pipeline.video.timeline import Closed, Opened, Timeline

MODEL = ProposerModel(
    anchors=[3, 8, 20], open_threshold=0.5, keep_threshold=0.3, drift_threshold=0.4
)


def seen(step, angle=0.0, settled=True, usable=True):
    return Observation(step / 2, np.array([np.cos(angle), np.sin(angle)]), None, usable, settled)


def scripted(ages):
    return StepScores(np.array([float(age in ages) for age in range(AGES)]), np.ones(3))


def run(observations, forward=(), backward=(), cued=0):
    """`forward` and `backward` are the steps at which each direction believes an event begins."""
    timeline = Timeline(
        MODEL,
        lambda now: scripted([now.time * 2 - step for step in forward]),
        lambda window: [scripted([step - 1 - s.time * 2 for step in backward]) for s in window],
    )
    changes = []
    for each in observations:
        timeline.cued = cued if each.time > cued else 0  # The tracker takes a moment to be sure.
        changes += timeline.add(each)
    return changes + timeline.finish(len(observations) / 2)


def test_an_event_opens_at_once_and_closes_the_last_one_when_confirmed():
    assert run([*map(seen, range(40))], [20], [20]) == [
        Opened(0, 0, 0),
        Opened(1, 10, 10),
        Closed(0, 0, 10),
        Closed(1, 10, 20),
    ]


def test_an_opening_that_the_backward_pass_rejects_is_retracted():
    assert run([*map(seen, range(40))], [20])[2:] == [Closed(1, 10, 13, True), Closed(0, 0, 20)]


def test_an_opening_that_an_arrival_bears_out_is_never_retracted():
    assert run([*map(seen, range(40))], [20], cued=10)[2:] == [Closed(0, 0, 10), Closed(1, 10, 20)]


def test_an_event_told_while_someone_was_still_leaving_is_told_again_when_they_have_gone():
    views = [
        seen(step, angle=0.7 * (step > 22), settled=not 20 <= step <= 23) for step in range(99)
    ]
    assert run(views, [20], [20])[1:] == [
        Opened(1, 10, 11),
        Closed(0, 0, 10),
        Opened(2, 10, 14),
        Closed(1, 10, 14, True),
        Closed(2, 10, 49.5),
    ]


def test_the_wait_for_a_view_that_never_settles_is_capped():
    changes = run([seen(step, settled=False) for step in range(40)], [20], [20])
    assert [c.now - c.start for c in changes if isinstance(c, Opened)] == [0.5, 0.5]


def test_a_view_that_was_steady_gets_longer_to_settle():
    changes = run([seen(step, settled=step < 20) for step in range(40)], [20], [20])
    assert [c.now - c.start for c in changes if isinstance(c, Opened)] == [0, 1]


def test_a_view_that_changes_too_slowly_for_the_network_still_opens_events():
    changes = run([seen(step, angle=step / 20) for step in range(70)])
    assert sum(isinstance(change, Opened) for change in changes) == 4


@given(
    st.lists(st.tuples(st.floats(0, 1.5), st.booleans(), st.booleans()), min_size=1, max_size=90),
    st.sets(st.integers(0, 90)),
    st.sets(st.integers(0, 90)),
    st.randoms(),
)
def test_whatever_the_scores_every_caption_is_told_twice_and_none_too_soon(
    views, forward, backward, random
):
    changes = run([seen(step, *view) for step, view in enumerate(views)], forward, backward)
    opened = [change for change in changes if isinstance(change, Opened)]
    assert all(b.now - a.now >= TUNING.timeline.min_gap_seconds for a, b in pairwise(opened))
    assert sorted(c.key for c in changes if isinstance(c, Closed)) == [c.key for c in opened]

    narration, told = RepeatMerger(count().__next__), []
    for change in changes:
        tell = narration.opened if isinstance(change, Opened) else narration.closed
        told += tell(change, random.choice("xy"))
    for number in {caption.id for caption in told}:
        assert [caption.final for caption in told if caption.id == number] == [False, True]
    assert all(0 <= caption.start <= caption.end <= len(views) / 2 for caption in told)


def test_a_repeated_caption_extends_the_event_before_it():
    narration = RepeatMerger(count().__next__)
    told = [
        *narration.opened(Opened(0, 0, 1), "A cat."),
        *narration.opened(Opened(1, 5, 6), "The cat."),
        *narration.closed(Closed(0, 0, 5)),
        *narration.closed(Closed(1, 5, 9)),
    ]
    assert [(c.final, c.start, c.end) for c in told] == [(False, 0, 1), (True, 0, 9)]


def test_a_caption_is_revised_only_if_its_frame_was_not_like_the_event():
    keyframes = Keyframes(TUNING.captions)
    for step in range(200):
        keyframes.add(Keyframe(seen(step, angle=0.0 if step else 1.0), None, None))
    assert len(keyframes._keyframes) == TUNING.captions.keyframes
    assert keyframes.better_than(seen(0, angle=1.0), 0, 100).seen.time > 0
    assert keyframes.better_than(seen(1, angle=0.1), 0, 100) is None


def test_an_arrival_opens_an_event_that_the_networks_do_not_see_unless_one_was_told_since():
    def openings(cue):
        timeline = Timeline(MODEL, lambda _: scripted([]), lambda w: [scripted([]) for _ in w])
        timeline.cued = cue
        changes = [change for step in range(40) for change in timeline.add(seen(step))]
        assert not any(each.retracted for each in changes if isinstance(each, Closed))
        return [each.start for each in changes if isinstance(each, Opened)]

    assert (openings(0), openings(1), openings(9.8)) == ([0], [0, 3], [0, 10])
