import numpy as np

from tetraloc.locate.evidence import Echoes, Peak
from tetraloc.survey.sentinel import Sentinel


def alarms(sentinel, rng, turns, share, places=3):
    """Turns of five rangings, whose walls have `share` of ten nats. Seats and windows differ as in simulated homes."""
    raised = []
    for turn in range(turns):
        peak, seat = Peak(np.eye(3)[turn % places], None, 1, 1, 0, None, None), rng.gamma(4, 1 / 4)
        raised += [
            sentinel.is_alarmed_by(Echoes(peak, None, 10 * share * seat * rng.gamma(4, 1 / 4))) for _ in range(5)
        ]
    return np.flatnonzero(raised)


def test_false_alarms_grow_rare_and_a_turned_array_is_still_noticed_soon():
    sentinel, rng = Sentinel(), np.random.default_rng(0)
    assert np.sum(alarms(sentinel, rng, 4000, 1) > 10_000) <= 8
    assert alarms(sentinel, rng, 10, 0.2)[0] < 15


def test_one_seat_that_is_heard_badly_raises_no_alarm():
    sentinel, rng = Sentinel(), np.random.default_rng(0)
    alarms(sentinel, rng, 10, 1)
    alarms(sentinel, rng, 2, 3)
    assert not len(alarms(sentinel, rng, 20, 0, places=1))
