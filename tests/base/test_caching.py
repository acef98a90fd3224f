"""Cached attributes of different objects never wait for each other."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from bayesbench.base.caching import cached_property


def test_two_objects_compute_an_attribute_at_once_and_keep_it():
    meeting = Barrier(2, timeout=20)

    class Fit:
        @cached_property
        def arrival(self):
            return meeting.wait()

    fits = [Fit(), Fit()]
    with ThreadPoolExecutor(2) as pool:
        arrivals = list(pool.map(lambda fit: fit.arrival, fits))
    assert sorted(arrivals) == [0, 1]
    assert [fit.arrival for fit in fits] == arrivals
