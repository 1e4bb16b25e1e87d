"""How fast a client may send, on a made-up clock."""

from hypothesis import given
from hypothesis import strategies as st

from earsight_server.serving.limits import BURST_SECONDS, RateLimit


@given(st.lists(st.tuples(st.floats(0, 5), st.floats(0, 300))))
def test_a_rate_allows_what_is_steady_and_no_more_than_its_burst(steps):
    steady, any_pace, now, total = RateLimit(10, 0), RateLimit(10, 0), 0, 0
    for seconds, amount in steps:
        now, total = now + seconds, total + amount
        assert steady.allows(9.9 * seconds, now)
        if any_pace.allows(amount, now):
            assert total <= 10 * (now + BURST_SECONDS) + 1e-6
