"""One stage of a live job. An engine hands it items, timers and the key's three cells, and does what it asks."""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from beam_online.keyed import order
from beam_online.keyed.alarms import Alarms
from beam_online.keyed.cells import Bag, Cache, Cell, Held, add_to_inbox, read_inbox
from beam_online.keyed.machine import Machine
from beam_online.keyed.outbox import Outbox
from beam_online.keyed.stage import Stage, feed_some, is_resume
from beam_online.keyed.times import END, START

Lookup = Callable[[str, str], bytes | None]
"""From a stage's name and a key to that key's checkpoint in an earlier run."""


class Live:
    """After each call, the engine empties `out`, `alarms.to_set` and `alarms.to_clear`."""

    def __init__(self, stage: Stage, grid: int, sees_watermark: bool, lookup: Lookup | None) -> None:
        self.stage = stage
        self.rules = stage.rules
        self.lookup = lookup
        self.cache = Cache(stage)
        self.alarms = Alarms(stage.rules, grid, sees_watermark)
        self.out = Outbox()

    def hold(self, key: str, items: list[bytes], inbox: Bag, watermark: int = START) -> None:
        """Takes items of a stage that sorts. Nothing is read: they are only appended."""
        add_to_inbox(inbox, items)
        for data in items:
            if is_resume(data):
                resumed = self.stage.resume(key, order.decoded(data).checkpoint)
                horizons = [max(resumed.released, resumed.clock), *self.stage.horizons_of_resumed(resumed)]
            else:
                horizons = self.stage.horizons(data)
                self.out.n_behind_watermark += self.stage.depth == 0 and horizons[0] + self.rules.lateness <= watermark
            self.alarms.ask(key, horizons)

    def answer(self, key: str, items: list[bytes], core: Cell, log: Bag) -> Iterator[int]:
        """Takes items of a stage that does not sort. It yields the index of each, with its outputs in the outbox."""
        held = self._open(key, items[0], core, log)
        for index, data in enumerate(items):
            if not is_resume(data):
                self._count_if_behind(held.machine, data)
                held.machine.feed(data, self.out)
                self.alarms.ask(key, self.stage.horizons(data))
            yield index
        self._close(key, held, [], core, log)

    def fire(self, key: str, time: int, watermark: int, core: Cell, inbox: Bag, log: Bag) -> Iterator[None]:
        """It yields whenever the outbox should be emptied. An engine that cannot see the watermark passes `time`."""
        self.alarms.fired(key, time)
        items = read_inbox(inbox)  # In arrival order too: the job may have been restarted with another order.
        if items:
            inbox.clear()
        elif core.read() is None:
            yield None
            return
        held = self._open(key, items[0] if items else b"", core, log)
        machine = held.machine
        items = [data for data in items if not is_resume(data)]
        horizon = END if watermark >= END else max(watermark - self.rules.lateness, machine.released)
        due = bisect_left(items, order.instant(horizon))
        if not self.alarms.sees_watermark:
            for data in items:
                self._count_if_behind(machine, data)
        start = 0
        while start < due:
            start = feed_some(machine, items, start, due, self.out)
            yield None
        for data in items[due:]:
            machine.shelf.push(data)
        pending = machine.deadlines()
        if horizon == END:
            machine.finish(self.out)
            self._drop(key, held, [], core, log)
        else:
            machine.advance(horizon, self.out)
            self._close(key, held, pending, core, log)
        yield None

    def _count_if_behind(self, machine: Machine, data: bytes) -> None:
        if self.stage.depth == 0 and order.time_of(data) < machine.released:
            self.out.n_behind_watermark += 1

    def _open(self, key: str, first: bytes, core: Cell, log: Bag) -> Held:
        """A key with no state looks for its checkpoint itself: the item that brings it may lose the race."""
        held = self.cache.take(key, core, log)
        if held is not None:
            return held
        if is_resume(first):
            machine = self.stage.resume(key, order.decoded(first).checkpoint)
        else:
            checkpoint = None if self.lookup is None else self.lookup(self.stage.name, key)
            if checkpoint is None:
                return Held(self.stage.new(key))
            machine = self.stage.resume(key, checkpoint)
            if machine.is_gone_by(order.time_of(first)):
                return Held(self.stage.new(key))
        machine.resumed(self.out)
        if not self.stage.sorts:
            self.alarms.ask(key, self.stage.horizons_of_resumed(machine))
        return Held(machine)

    def _close(self, key: str, held: Held, pending: list[int], core: Cell, log: Bag) -> None:
        if held.machine.is_empty():
            self._drop(key, held, pending, core, log)
            return
        if not held.is_stored and not self.stage.is_overall:
            self.alarms.to_set.append(END)
        held.write(core, log)
        self.cache.put(key, held)
        horizons = held.machine.deadlines()
        agenda = held.machine.shelf.agenda
        if agenda and self.alarms.sees_watermark:  # Elsewhere, each of its items has had a timer since it arrived.
            horizons.append(self.rules.label_horizon(order.time_of(agenda[0])))
        self.alarms.ask(key, horizons)

    def _drop(self, key: str, held: Held, pending: list[int], core: Cell, log: Bag) -> None:
        if held.is_stored:
            held.clear_log(log)
            core.clear()
            self.alarms.cancel(key, pending, held.machine.released)
