"""What a live stage leaves in an engine's state and timers, with both held in plain dicts."""

import dataclasses
import heapq
from collections import defaultdict

import pytest
from support.cells import Bag, Cell, deliver

from beam_online import Learner, ml
from beam_online.keyed.deferred import bytes_of
from beam_online.keyed.entry import NO_STAMP
from beam_online.keyed.live import Live
from beam_online.keyed.outbox import EVENT
from beam_online.keyed.plan import Plan
from beam_online.keyed.times import SECOND

LEARNER = Learner(model=ml.parse("StatisticRegressor(Mean())"), key="k", features=[], target="y", time="t", delay=5)


class Engine:
    """Timers fire as they do on Flink."""

    def __init__(self, learner):
        self.cells = defaultdict(lambda: (Cell(), Bag(), Bag()))
        self.timers, self.queue = set(), []
        self.restart(learner)

    def restart(self, learner):
        self.plan = Plan(learner)
        self.live = Live(self.plan.stages[0], 1_000, True, None)

    def send(self, event):
        self.plan.entry.enter(EVENT, event, NO_STAMP, True, self.live.out)
        key, item = self.live.out.forwarded.pop()
        deliver(self.live, key, item, *self.cells[key])
        self._commit(key)

    def advance(self, seconds):
        while self.queue and self.queue[0][0] <= seconds * SECOND:
            time, key = timer = heapq.heappop(self.queue)
            if timer in self.timers:
                self.timers.remove(timer)
                list(self.live.fire(key, time, seconds * SECOND, *self.cells[key]))
                self._commit(key)

    def _commit(self, key):
        alarms = self.live.alarms
        self.timers -= {(time, key) for time in alarms.to_clear}
        for time in alarms.to_set:
            self.timers.add((time, key))
            heapq.heappush(self.queue, (time, key))
        alarms.to_clear.clear()
        alarms.to_set.clear()
        core, inbox, log = self.cells[key]
        if core.value is not None:
            core.value = bytes_of(core.value)
        elif not inbox and not log:
            del self.cells[key]


def test_events_that_wait_for_the_watermark_survive_a_restart_in_arrival_order():
    events = [{"k": "a", "t": time, "y": time} for time in (10, 20, 30)]
    engine = Engine(LEARNER)
    for event in events:
        engine.send(event)
    engine.restart(dataclasses.replace(LEARNER, order="arrival"))
    engine.advance(40)
    assert engine.live.out.predictions == LEARNER.replay(events).predictions


@pytest.mark.heavy
def test_200_000_short_lived_keys_leave_no_state_and_no_timer():
    engine = Engine(dataclasses.replace(LEARNER, ttl=60))
    most = 0
    for second in range(2_000):
        for number in range(100):
            engine.send({"k": f"{second} {number}", "t": second, "y": 1})
        if second % 10 == 0:
            engine.advance(second)
            most = max(most, len(engine.cells))
            engine.live.out.predictions.clear()
            engine.live.out.scored.clear()
            engine.live.out.others.clear()
    engine.advance(2_100)
    assert engine.live.out.n_learned == 200_000
    assert 6_000 <= most <= 9_000
    assert (engine.cells, engine.timers) == ({}, set())
