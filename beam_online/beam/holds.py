"""Watermark holds for `BundleBasedDirectRunner`, the runner of `TestStream`, which has none for timers.

Elsewhere, a stage's timers hold back the watermark of the stages after it. There, a jump of the watermark reaches all
stages at once, and a later stage's timer fires before the items that precede it have been released. That runner is one
thread of one process, so the stages can tell each other what they still owe, and a timer that is early is set again.
"""

import functools
from collections import defaultdict
from typing import Any

from apache_beam.transforms.userstate import RuntimeTimer

from beam_online.keyed.times import END, START


def are_needed(timer: Any) -> bool:
    """Only that runner passes this class. The pipeline cannot tell: `DirectRunner` picks a runner when it runs."""
    return type(timer) is RuntimeTimer


class Holds:
    """Everything is by the depth of a stage."""

    def __init__(self) -> None:
        self.timers: dict[int, set[tuple[int, str]]] = defaultdict(set)
        self.in_flight: dict[int, dict[str, list[bytes]]] = defaultdict(dict)

    def note(self, depth: int, key: str, set_: list[int], cleared: list[int]) -> None:
        self.timers[depth].difference_update((time, key) for time in cleared)
        self.timers[depth].update((time, key) for time in set_)

    def send(self, depth: int, keyed: list[tuple[str, bytes]]) -> None:
        for key, item in keyed:
            self.in_flight[depth].setdefault(key, []).append(item)

    def take(self, depth: int, key: str) -> list[bytes]:
        """A key's items, which its timer cannot wait for: the runner's queue is last in, first out."""
        return self.in_flight[depth].pop(key, [])

    def earliest(self, depth: int) -> int:
        """A stage's timers from this time on must wait."""
        if any(self.in_flight[stage] for stage in range(depth)):
            return START
        return min((min(self.timers[stage])[0] for stage in range(depth) if self.timers[stage]), default=END + 1)


@functools.lru_cache(maxsize=1_024)
def of(job: str) -> Holds:
    return Holds()
