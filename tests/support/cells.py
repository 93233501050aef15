"""A live job with its cells in memory, which can be stopped and started as from a savepoint."""

from collections import defaultdict

from beam_online.keyed.deferred import bytes_of
from beam_online.keyed.entry import NO_STAMP
from beam_online.keyed.live import Live
from beam_online.keyed.outbox import EVENT, LABEL, Outbox
from beam_online.keyed.plan import Plan
from beam_online.keyed.replay import outputs_of
from beam_online.keyed.times import END, SECOND


class Cell:
    def __init__(self, value=None):
        self.value = value

    def read(self):
        return self.value

    def write(self, value):
        self.value = value

    def clear(self):
        self.value = None


class Bag(list):
    add = list.append

    def read(self):
        return self[::-1]  # A bag keeps no order.


def deliver(live, key, item, core, inbox, log):
    if live.stage.sorts:
        live.hold(key, [item], inbox)
    else:
        list(live.answer(key, [item], core, log))


class LiveJob:
    """Every key fires at every watermark. `saved` has a row for each key: depth, key, core, inbox and log."""

    def __init__(self, job, saved=()):
        self.plan = Plan(job.learner, job.labels is not None, job.until)
        self.out = Outbox()
        self.stages = [Live(stage, SECOND, True, None) for stage in (*self.plan.stages, self.plan.overall)]
        self.keys = [defaultdict(lambda: (Cell(), Bag(), Bag())) for _ in self.stages]
        for live in self.stages:
            live.out = self.out
        for depth, key, core, inbox, log in saved:
            self.keys[depth][key] = Cell(core), Bag(inbox), Bag(log)

    def take(self, events, labels, watermark, firing=None):
        """With `firing`, only that many stages fire, and the next one's items stay in flight, in its inbox."""
        for event in events:
            self.plan.entry.enter(EVENT, event, NO_STAMP, False, self.out)
        for label in labels:
            self.plan.entry.enter(LABEL, label, NO_STAMP, False, self.out)
        self._fire(watermark * SECOND, len(self.stages) if firing is None else firing)

    def finish(self):
        self._fire(END, len(self.stages))
        return outputs_of(self.out)

    def _fire(self, time, firing):
        for depth, (live, keys) in enumerate(zip(self.stages, self.keys)):
            coming, self.out.forwarded = self.out.take_partials() if live.stage.is_overall else self.out.forwarded, []
            for key, item in coming:
                if depth >= firing:
                    live.hold(key, [item], keys[key][1])
                else:
                    deliver(live, key, item, *keys[key])
            for key, cells in keys.items() if depth < firing else ():
                list(live.fire(key, time, time, *cells))

    def save(self):
        return [
            [depth, key, core.value and bytes_of(core.value), list(inbox), list(log)]
            for depth, keys in enumerate(self.keys)
            for key, (core, inbox, log) in keys.items()
            if core.value or inbox
        ]
