"""Bounded input: group by key and sort. It needs no state or timers, so it runs on every runner, and fastest."""

from collections.abc import Iterable, Iterator
from typing import Any

from apache_beam.pvalue import TaggedOutput

from beam_online.beam.step import PARTIALS, UNSTAMPED, Packing, stamped
from beam_online.keyed.parcels import packed, unpacked
from beam_online.keyed.plan import Plan

_GATHERED_INTERVALS = 2_000


class RunSorted(Packing):
    def __init__(self, plan: Plan, depth: int) -> None:
        super().__init__(plan)
        self.depth = depth

    def process(self, group: tuple[str, Iterable[bytes]]) -> Iterator[Any]:
        key, parcels = group
        items = [item for parcel in parcels for item in unpacked(parcel)[0]]
        for _ in self.plan.stage_at(self.depth).run(key, items, self.out):
            yield from self.records()
            if self.parcels.gather(self.out, UNSTAMPED):
                yield from self.sent()
        if len(self.out.intervals) > _GATHERED_INTERVALS:
            yield from self.partials()

    def finish_bundle(self) -> Iterator[Any]:
        yield from super().finish_bundle()
        yield from self.partials()

    def partials(self) -> Iterator[Any]:
        """The keys' scores are added up over a bundle, which spares the overall stage an element for each key."""
        for key, item in self.out.take_partials():
            yield TaggedOutput(PARTIALS, stamped((key, packed([item])), UNSTAMPED))
