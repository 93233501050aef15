"""What the first stage and the later ones have in common: a key's clock, its idleness, and its stored form."""

from collections.abc import Callable
from typing import Any, Final

from beam_online.keyed import order
from beam_online.keyed.items import Waiting
from beam_online.keyed.keeper import models_record
from beam_online.keyed.machine import Machine
from beam_online.keyed.outbox import EVENT, LABEL, Outbox
from beam_online.keyed.rules import Rules
from beam_online.keyed.shelf import EVENTS, LABELS, Shelf
from beam_online.keyed.structure import changed
from beam_online.keyed.times import END, START, iso, next_multiple, restored
from beam_online.keyed.vetting import vet_queues, vetted
from beam_online.keyed.worker import Worker
from beam_online.ml._core.codecs import expect
from beam_online.ml._core.framing import seal

CHECKPOINT: Final = b"BOc"
_AGENDA: Final = -1


class Key(Machine):
    def __init__(self, rules: Rules, stage: str, key: str, new_worker: Callable[[str], Worker]) -> None:
        super().__init__()
        self.rules = rules
        self.stage = stage
        self.key = key
        self.new_worker = new_worker
        self.worker = new_worker(key)
        self.is_active = False
        self.has_served = False
        self.has_alerted = False
        self.sequence = 0
        self.owed = 0
        """The events on the agenda, which wait with their own label."""

    def process(self, data: bytes, time: int, item: Any, out: Outbox) -> None:
        """An item from outside, or from the agenda."""
        raise NotImplementedError

    def expire(self, queue: int, time: int, item: Any, out: Outbox) -> None:
        """An item has left a queue, with nothing having come for it."""

    def forgetting(self, time: int, out: Outbox) -> None:
        """The key has been idle for its `ttl`."""

    def feed(self, data: bytes, out: Outbox) -> None:
        time = order.time_of(data)
        if time >= self.rules.until:
            self.shelf.push(data)
            return
        if self.shelf.size and (data[8] == order.EVENT[0] or not self.rules.in_arrival_order):
            self._release(data, out)
        self.process(data, time, vetted(data), out)

    def _release(self, bound: bytes, out: Outbox) -> None:
        """Lets everything happen that is held and sorts before `bound`."""
        shelf = self.shelf
        while True:
            earliest = bound
            source = _AGENDA
            if shelf.agenda and shelf.agenda[0] < bound:
                earliest = shelf.agenda[0]
            if shelf.size > len(shelf.agenda):
                for queue in (EVENTS, LABELS):
                    first = shelf.first(queue)
                    if first is not None and first < earliest:
                        earliest = first
                        source = queue
            if earliest is bound:
                return
            if source == _AGENDA:
                self.process(shelf.pop(), order.time_of(earliest), vetted(earliest), out)
            else:
                self.expire(source, order.time_of(earliest), order.decoded(shelf.remove_oldest(source)), out)

    def touch(self, time: int, out: Outbox) -> None:
        """Moves the key's clock to an event or a label, through whatever is due before it."""
        self._pass_time(time, out)
        self.clock = max(self.clock, time)
        self.is_active = True

    def _pass_time(self, time: int, out: Outbox) -> None:
        if self.rules.ttl and self.is_active and time >= self.clock + self.rules.ttl:
            self.forgetting(self.clock + self.rules.ttl, out)
            self.worker.pass_time(END, out)
            self.worker = self.new_worker(self.key)
            self.is_active = self.has_served = self.has_alerted = False
        elif time >= self.worker.due:
            self.worker.pass_time(time, out)

    def is_late(self, kind: str, key: str, id: str | None, time: int, content: Any, out: Outbox) -> bool:
        """Rejects an item that is older than the key's last, if the job wants that."""
        if time >= self.clock or not self.rules.rejects_late:
            return False
        shown_as = self.rules.event_record if kind == EVENT else self.rules.label_record
        message = f"its key has already reached {iso(self.clock)}; a longer lateness would wait for it"
        out.reject(kind, "late", message, shown_as(key, id, time, content))
        return True

    def has_room(self, key: str, time: int, out: Outbox) -> bool:
        if self.owed + len(self.shelf.queues[EVENTS]) < self.rules.max_pending:
            return True
        if not self.has_alerted:
            self.has_alerted = True
            message = (
                f"{self.rules.max_pending:,} events wait for labels (max_pending); new ones are predicted, not kept"
            )
            out.alert(key, time, "pending_limit", message)
        return False

    def refuse(self, data: bytes, time: int, item: Any, out: Outbox) -> None:
        """An item that was in flight when the job was restarted with other stages."""
        kind = EVENT if data[8] == order.EVENT[0] else LABEL
        record = self.rules.event_record(
            self.key, getattr(item, "id", None), time, getattr(item, "features", None) or {}
        )
        out.reject(kind, "bad_record", "it was on its way when the job's stages changed", record)

    def advance(self, horizon: int, out: Outbox) -> None:
        horizon = min(horizon, self.rules.until)
        self._release(order.instant(horizon), out)
        self._pass_time(horizon, out)
        self.released = max(self.released, horizon)

    def finish(self, out: Outbox) -> None:
        if self.rules.until == END:  # Time does not pass here: `ttl` would then forget every key.
            self._release(order.instant(END), out)
            self.worker.pass_time(END, out)
        else:
            self.advance(self.rules.until, out)
        if self.shelf.size or (self.has_served and self.worker.has_model()):
            checkpoint = seal(CHECKPOINT, [self.dump(), self.shelf.dump()])
            time = self.released if self.clock == START else self.clock
            out.others.append(("models", models_record(self.stage, self.worker, time, checkpoint)))

    def deadlines(self) -> list[int]:
        rules = self.rules
        horizons = self.worker.deadlines()
        if rules.ttl and self.is_active:
            horizons.append(_roughly(self.clock + rules.ttl - 1, rules.ttl))
        for queue in (EVENTS, LABELS):
            first = self.shelf.first(queue) if self.shelf.size > len(self.shelf.agenda) else None
            if first is not None:
                time = order.time_of(first)
                is_label = queue == EVENTS and rules.default_label is not None
                horizons.append(rules.label_horizon(time) if is_label else _roughly(time, rules.patience()))
        return horizons

    def is_empty(self) -> bool:
        return self.shelf.size == 0 and not self.is_active

    def is_gone_by(self, time: int) -> bool:
        latest = max([self.clock, *[order.time_of(item) for item in self.shelf.items()]])
        return self.rules.ttl > 0 and latest + self.rules.ttl <= time

    def resumed(self, out: Outbox) -> None:
        self.worker.resumed(out)

    def dump(self) -> list[object]:
        flags = self.is_active + 2 * self.has_served + 4 * self.has_alerted
        return [self.rules.structure, self.clock, self.released, self.sequence, flags, self.worker.dump()]

    def load(self, data: list[Any]) -> bool:
        structure, clock, released, sequence, flags, worker = data
        expect(type(sequence) is int and type(flags) is int and 0 <= sequence < 2**62, "a sequence number and flags")
        self.clock = restored(clock)
        self.released = restored(released)
        self.sequence = sequence
        vet_queues(self.shelf)
        unserved = [item for item in self.shelf.agenda if not isinstance(vetted(item), Waiting)]
        if structure != self.rules.structure:
            if not self.rules.resets_on_change:
                raise changed(self.key, structure, self.rules.structure)
            early_labels = self.shelf.queues[LABELS]
            self.shelf = Shelf()
            self.shelf.apply([*unserved, *[[LABELS, id, item] for id, item in early_labels.items()]])
            return False
        self.owed = len(self.shelf.agenda) - len(unserved)
        self.is_active = bool(flags & 1)
        self.has_served = bool(flags & 2)
        self.has_alerted = bool(flags & 4)
        self.worker.load(worker)
        return True


def _roughly(time: int, span: int) -> int:
    """A horizon past `time`, for cleaning up. Coarse, so that a busy key does not set a timer for each event."""
    return next_multiple(time, max(span // 16, 1))
