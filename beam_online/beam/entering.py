"""The first step of a job: records become items, which cross the shuffle a key's share of a bundle at a time.

That delays nothing, since a runner passes on a bundle's outputs when the bundle ends.
"""

from collections.abc import Iterable
from typing import Any

import apache_beam as beam

from beam_online.beam.step import UNSTAMPED, Packing
from beam_online.keyed.plan import Plan


class Enter(Packing):
    def __init__(self, plan: Plan, kind: str, is_live: bool) -> None:
        super().__init__(plan)
        self.kind = kind
        self.is_live = is_live

    def process(self, record: Any) -> Iterable[Any] | None:
        return self.enter(record, UNSTAMPED)

    def enter(self, record: Any, stamp: int) -> list[Any] | None:
        out = self.out
        self.plan.entry.enter(self.kind, record, stamp, self.is_live, out)
        if self.parcels.gather(out, stamp):
            return self.records() + self.sent()
        return self.records() if out.others else None


class EnterStamped(Enter):
    """Asking for the timestamp slows a DoFn down, so a bounded job does only if it uses `ELEMENT_TIME`."""

    def process(self, record: Any, windowed: Any = beam.DoFn.WindowedValueParam) -> Iterable[Any] | None:
        return self.enter(record, windowed.timestamp_micros)
