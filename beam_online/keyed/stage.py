"""One keyed step of a job: how its keys are made, opened from stored bytes, and run over bounded input."""

from collections.abc import Callable, Iterator
from typing import Any, Final

from beam_online.keyed import order
from beam_online.keyed.items import Event, Resume, Waiting
from beam_online.keyed.key import CHECKPOINT
from beam_online.keyed.machine import Machine
from beam_online.keyed.outbox import Outbox
from beam_online.keyed.rules import Rules
from beam_online.keyed.times import START
from beam_online.ml._core.framing import DAMAGE, damaged, unseal

CHUNK: Final = 512
"""Items between two chances for the engine to empty the outbox."""

_RESUME: Final = order.instant(START) + order.RESUME


def resume_item(checkpoint: bytes) -> bytes:
    """It sorts before all of its key's other items."""
    return order.encoded(START, order.RESUME, None, Resume(checkpoint))


def is_resume(data: bytes) -> bool:
    return data.startswith(_RESUME)


class Stage:
    def __init__(
        self, name: str, depth: int, rules: Rules, new: Callable[[str], Machine], is_overall: bool = False
    ) -> None:
        self.name = name
        self.depth = depth
        """The number of stages before it."""
        self.rules = rules
        self.new = new
        self.is_overall = is_overall
        self.sorts = not (rules.in_arrival_order or is_overall)
        """Whether a live job holds its items for the watermark."""

    def open(self, key: str, core: Any, log: Any) -> tuple[Machine, bool]:
        """A key from its stored parts, and whether it is as it was stored, not reset."""
        machine = self.new(key)
        try:
            for changes in log:
                machine.shelf.apply(changes)
            is_intact = machine.load(core)
        except DAMAGE as error:
            raise damaged(error) from error
        return machine, is_intact

    def resume(self, key: str, checkpoint: bytes) -> Machine:
        body = unseal(CHECKPOINT, checkpoint)
        if not isinstance(body, list) or len(body) != 2:
            raise damaged(ValueError("expected a key's state and what it holds"))
        return self.open(key, body[0], [body[1]])[0]

    def run(self, key: str, items: list[bytes], out: Outbox) -> Iterator[None]:
        """Takes a key through all of its items, which it sorts. It yields whenever the outbox should be emptied."""
        self.rules.in_arrival_order = False  # Bounded input is always sorted.
        items.sort()
        start = 0
        while start < len(items) and is_resume(items[start]):
            start += 1
        if start:
            machine = self.resume(key, order.decoded(items[0]).checkpoint)
            machine.resumed(out)
        else:
            machine = self.new(key)
        while start < len(items):
            start = feed_some(machine, items, start, len(items), out)
            if start < len(items):
                yield None
        machine.finish(out)
        yield None

    def horizons(self, data: bytes) -> list[int]:
        """The horizons that an item needs its key woken at, as far as the item alone tells."""
        time = order.time_of(data)
        if self.is_overall:
            return [] if time == START else [time]
        horizons = [time + 1] if self.sorts else []
        if self.depth == 0 and self.rules.delays_labels:
            item = order.decoded(data)
            if type(item) is Event and self.rules.default_label is not None:
                horizons.append(self.rules.label_horizon(time + self.rules.label_timeout))
            elif type(item) is Event and item.label_time > time:
                horizons.append(self.rules.label_horizon(item.label_time))
        return horizons

    def horizons_of_resumed(self, machine: Machine) -> list[int]:
        horizons: list[int] = []
        for data in machine.shelf.items() if self.depth == 0 else []:
            time = order.time_of(data)
            if data[8] == order.EVENT[0] or data[8] == order.LABEL[0] or self.rules.default_label is not None:
                horizons.append(time + 1)
            if type(order.decoded(data)) is not Waiting:
                horizons.extend(self.horizons(data))
        return horizons


def feed_some(machine: Machine, items: list[bytes], start: int, stop: int, out: Outbox) -> int:
    """Feeds a chunk, and returns where the next one starts."""
    stop = min(stop, start + CHUNK)
    for index in range(start, stop):
        machine.feed(items[index], out)
    return stop
