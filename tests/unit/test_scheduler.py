"""Whose turn it is at a shared model, on a made-up clock."""

from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from earsight_server.runtime.scheduler import MAX_BACKGROUND_WAIT, Asker, Priority, Scheduler

CAPTION_SECONDS, STEP_SECONDS, STEPS = 0.4, 0.1, 25


def simulated(askers, caption_every, seconds=120, newcomer=None):
    """Each asker asks again as soon as it is answered. Gives the captions' waits, and when each
    asker's answers were ended."""
    scheduler, now, numbers = Scheduler(), 0.0, count()
    left, waits, ends, due = {}, [], {}, 0.0

    def ask(asker):
        left[work := (asker, next(numbers))] = STEPS
        scheduler.add_answer(work, asker)

    for asker in askers:
        ask(asker)
    while now < seconds:
        while due <= now:
            scheduler.add_item(due, Priority.LIVE, due)
            due += caption_every
        if newcomer and now > 60:
            newcomer = ask(newcomer)
        turn = scheduler.take(now, 1)
        [work] = turn.work
        scheduler.charge(turn, cost := STEP_SECONDS if turn.asker else CAPTION_SECONDS)
        if not turn.asker:
            waits.append(now - work)
        now += cost
        if turn.asker:
            left[work] -= 1
            if not left[work]:
                scheduler.remove(work)
                ends.setdefault(turn.asker, []).append(now)
                ask(turn.asker)
    return waits, ends


def test_one_who_asks_without_end_gets_what_captions_leave():
    waits, ends = simulated([Asker("a")], caption_every=0.6)
    assert max(waits[len(waits) // 2 :]) < 1
    assert len(ends[Asker("a")]) >= 12


def test_many_users_leave_captions_half_of_the_time():
    waits, ends = simulated([Asker(str(n)) for n in range(20)], caption_every=0.9)
    assert max(waits) < 2
    assert len(ends) == 20


def test_a_newcomer_does_not_wait_behind_a_queue():
    flood = [Asker("a", "1")] * 32
    for newcomer, answers in ((Asker("b", "2"), 1), (Asker("a", "2"), 2)):
        _, ends = simulated(flood, caption_every=999, newcomer=newcomer)
        assert ends[newcomer][0] - 60 < answers * STEPS * STEP_SECONDS + 0.3


@given(st.integers(1, 8), st.floats(0.05, 1))
def test_a_file_gets_its_turn_however_much_is_live(batch, seconds):
    scheduler, now = Scheduler(), 0.0
    scheduler.add_item("file", Priority.BACKGROUND, now)
    for number in count():
        scheduler.add_item(number, Priority.LIVE, now)
        if "file" in (work := scheduler.take(now, batch).work):
            break
        now += seconds
    assert work == ["file"]
    assert MAX_BACKGROUND_WAIT <= now <= MAX_BACKGROUND_WAIT + seconds
