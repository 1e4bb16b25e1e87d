"""What becomes of a stream whose replica is full or lost, on a made-up clock."""

from hypothesis import given
from hypothesis import strategies as st

from earsight_server.serving.cluster.failover import MOVING_SECONDS, TRIES, Action, Failover


def begun():
    failover = Failover()
    failover.answered()
    return failover


def test_a_new_stream_tries_several_replicas_and_the_last_may_not_refuse_it():
    failover = Failover()
    tries = [(failover.is_choosy, failover.failed(can_move=False, now=0)) for _ in range(TRIES)]
    assert tries == [(True, Action.RETRY)] * (TRIES - 1) + [(False, Action.GIVE_UP)]


def test_a_stream_that_cannot_move_is_closed():
    assert begun().failed(can_move=False, now=0) == Action.CLOSE


def test_a_live_stream_moves_and_waits_for_a_place_until_its_time_is_up():
    failover = begun()
    assert (failover.failed(can_move=True, now=100), failover.is_moving) == (Action.MOVE, True)
    # A full replica is no reason to move, but does not end a move either.
    assert failover.failed(can_move=False, now=101) == Action.WAIT
    assert failover.failed(can_move=True, now=100 + MOVING_SECONDS) == Action.WAIT
    assert failover.failed(can_move=True, now=100.1 + MOVING_SECONDS) == Action.GIVE_UP


def test_each_move_has_its_own_time_and_its_own_tries():
    failover = begun()
    for now in (0, 10 * MOVING_SECONDS):
        assert failover.failed(can_move=True, now=now) == Action.MOVE
        for _ in range(TRIES - 1):
            assert failover.is_choosy
            assert failover.failed(can_move=False, now=now + 1) == Action.WAIT
        assert not failover.is_choosy
        failover.answered()
        assert not failover.is_moving


@given(st.lists(st.tuples(st.sampled_from(["answers", "is lost", "is full"]), st.floats(0, 20))))
def test_whatever_replicas_do_a_loss_is_told_once_and_no_stream_waits_for_ever(history):
    failover, now, has_answered = Failover(), 0.0, False
    outage = []  # The time and the action of each failure since the last answer.
    for replica, seconds in history:
        now += seconds
        if replica == "answers":
            failover.answered()
            has_answered, outage = True, []
            continue
        action = failover.failed(replica == "is lost", now)
        outage.append((now, action))
        if not has_answered:  # Nothing is open yet, and nothing has been missed.
            assert action in (Action.RETRY, Action.GIVE_UP)
            assert len(outage) <= TRIES
        else:  # Its open events are closed at the first failure, and only then.
            assert (action in (Action.MOVE, Action.CLOSE)) == (len(outage) == 1)
            assert (action == Action.GIVE_UP) == (now > outage[0][0] + MOVING_SECONDS)
            assert action != Action.RETRY  # That would spin while the cluster is down.
        if action in (Action.CLOSE, Action.GIVE_UP):
            break
