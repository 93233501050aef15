"""The stored form of a live key. The engines' own tests run the same code on real state."""

import pickle

import pytest
from support.cells import Bag, Cell, deliver
from support.records import event, label

from beam_online import ml
from beam_online.keyed.entry import NO_STAMP
from beam_online.keyed.live import Live
from beam_online.keyed.outbox import EVENT, LABEL, Outbox
from beam_online.keyed.plan import Plan
from beam_online.keyed.times import SECOND


class WeighedBag(Bag):
    bytes_added = 0

    def add(self, value):
        self.append(value)
        self.bytes_added += len(value)


class OneKey:
    def __init__(self, learner):
        self.core, self.inbox, self.log = Cell(), Bag(), WeighedBag()
        self.restart(learner)

    def restart(self, learner):
        self.plan = Plan(learner, has_labels=True)
        self.live = Live(self.plan.stages[0], SECOND, False, None)

    def take(self, record):
        door = Outbox()
        self.plan.entry.enter(EVENT if "t" in record else LABEL, record, NO_STAMP, True, door)
        [(key, item)] = door.forwarded
        deliver(self.live, key, item, self.core, self.inbox, self.log)

    def fire(self, seconds):
        list(self.live.fire("a", seconds * SECOND, seconds * SECOND, self.core, self.inbox, self.log))

    def commit(self):
        self.core.value = pickle.loads(pickle.dumps(self.core.value))
        return self.core.value, list(self.log)

    def predictions(self):
        return [record["prediction"] for record in self.live.out.predictions]


@pytest.fixture
def summing(learner):
    return lambda **arguments: learner("StatisticRegressor(Sum())", label_time="lt", **arguments)


def test_an_item_from_before_what_its_key_has_released_is_counted(summing):
    key = OneKey(summing())
    for number, time in enumerate([1, 9, 21]):
        key.take(event(number, time))
        key.fire(10 * (number + 1))
    assert key.live.out.take_counts() == [("predictions", 3), ("behind_watermark", 1)]


@pytest.mark.heavy
def test_what_is_written_for_an_event_does_not_grow_with_the_labels_that_are_awaited(summing):
    written = []
    for waiting in (100, 2_000):
        key = OneKey(summing(order="arrival"))
        for number in range(waiting):
            key.take(event(10**6 + number, 0, x=1.0))
        key.log.bytes_added = 0
        for number in range(4_000):
            key.take(event(10**6 + waiting + number, 0, x=1.0))
            key.take(label(10**6 + number, 1, y=1))
        written.append(key.log.bytes_added + len(key.commit()[0]) * 4_000)
        assert len(key.log) <= 2 * waiting + 64
    assert written[1] < 1.1 * written[0]


def test_a_key_is_the_same_when_it_is_read_back_after_every_item(summing):
    records = [event(n, n) for n in range(200)]
    for n in range(190):
        records.insert(2 * n + 5, label(n, n + 5, y=n))
    learner = summing(order="arrival")
    cached, cold, predictions = OneKey(learner), OneKey(learner), []
    for record in records:
        cached.take(record)
        cold.take(record)
        predictions += cold.predictions()
        cold.commit()
        cold.restart(learner)
    assert predictions == cached.predictions()
    assert predictions[-1] == sum(range(190))
    assert cold.commit() == cached.commit()


def test_a_bundle_that_fails_leaves_nothing_in_the_cache(summing):
    key = OneKey(summing(order="arrival"))
    key.take(event(1, 1))
    committed = key.commit()
    key.take(label(1, 2, y=100))
    key.core.value, key.log[:] = committed
    for record in (label(1, 2, y=5), event(2, 3)):
        key.take(record)
    assert key.predictions() == [0, 5]


def test_a_log_that_has_lost_a_part_stops_the_job(summing):
    learner = summing(order="arrival")
    key = OneKey(learner)
    key.take(event(1, 1))
    key.take(event(2, 2))
    key.commit()
    key.log.pop()
    key.restart(learner)
    with pytest.raises(ml.StateError, match="the log"):
        key.take(event(3, 3))


def test_a_held_event_is_released_after_a_restart_with_another_lateness_and_order(summing):
    key = OneKey(summing())
    key.take(event(1, 5))
    [tag] = [key.live.alarms.tag(time) for time in key.live.alarms.to_set]
    key.restart(summing(lateness=60, order="arrival"))
    key.fire(key.live.alarms.time_of(tag) // SECOND)
    assert key.predictions() == [0]


def test_an_item_that_was_changed_in_the_inbox_stops_the_job(summing):
    key = OneKey(summing())
    key.take(event(1, 5, y=1, lt=6))
    key.inbox[0] = key.inbox[0].replace(b"\x3f\xf0", b"\x3f\xf1")  # The label, 1.0, gains a sixteenth.
    with pytest.raises(ml.StateError, match="checksum"):
        key.fire(10)
