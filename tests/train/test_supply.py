from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tetraloc_train.training.averaged import Schedule
from tetraloc_train.training.supply import APART_STEPS, Supply


def shown(steps, showings, start=0):
    """Each step's batch, and how many batches were made."""
    made = []

    def make(seed, count):
        made.append(count)
        return [(seed, index) for index in range(count)]

    with ThreadPoolExecutor(1) as maker:
        supply = Supply(make, Schedule(steps), maker, showings)
        rounds = [supply(first, min(100, steps - first)) for first in range(start, steps, 100)]
    return [batch for each in rounds for batch in each], sum(made)


@pytest.mark.parametrize("showings", [1, 3, 4])
def test_a_resumed_run_sees_what_an_unbroken_one_does(showings):
    whole, _ = shown(3050, showings)
    assert len(whole) == 3050
    assert shown(3050, showings, start=1700)[0] == whole[1700:]


def test_nothing_is_made_in_vain_or_shown_twice_unless_that_is_asked_for():
    batches, made = shown(1250, 1)
    assert len(set(batches)) == made == 1250


def test_a_batch_is_made_once_and_shown_again_only_much_later():
    batches, made = shown(6000, 4)
    assert made == len(set(batches))
    assert max(Counter(batches).values()) == 4
    last = {}
    for step, batch in enumerate(batches):
        assert step - last.get(batch, -APART_STEPS) > APART_STEPS - 100
        last[batch] = step
