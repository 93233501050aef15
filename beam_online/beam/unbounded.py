"""Unbounded input: a stateful DoFn for each stage, with event-time timers."""

import functools
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.coders import BytesCoder
from apache_beam.coders.coder_impl import CallbackCoderImpl, CoderImpl
from apache_beam.pvalue import TaggedOutput
from apache_beam.transforms.timeutil import TimeDomain
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec, TimerSpec, on_timer
from apache_beam.utils.timestamp import Timestamp

from beam_online.beam import holds
from beam_online.beam.step import PARTIALS, Step, restamp
from beam_online.keyed.deferred import bytes_of
from beam_online.keyed.live import Live, Lookup
from beam_online.keyed.parcels import packed, unpacked
from beam_online.keyed.plan import Plan
from beam_online.keyed.stage import is_resume
from beam_online.keyed.times import SECOND

GRID = SECOND
"""Timers fall on whole seconds. One for each event would cost far more than the events do."""


class CoreCoder(BytesCoder):
    """The worker calls it when it commits, so a model is encoded once per bundle.

    To a runner it is Beam's standard coder of bytes, whose name and format it inherits. A coder of our own would reach
    the runner as a pickle, which changes with Beam's pickler, and `--update` refuses a coder that has changed.
    """

    def _create_impl(self) -> CoderImpl:
        return CallbackCoderImpl(bytes_of, bytes)


class _Stateful(Step):
    def __init__(self, plan: Plan, depth: int, lookup: Lookup | None, job: str) -> None:
        super().__init__(plan)
        self.depth = depth
        self.lookup = lookup
        self.job = job

    def __reduce__(self) -> tuple[Any, ...]:
        return stateful, (self.plan, self.depth, self.lookup, self.job)

    def setup(self) -> None:
        super().setup()
        self.live = Live(self.plan.stage_at(self.depth), GRID, False, self.lookup)
        self.out = self.live.out
        self.holds = holds.of(self.job)

    def start_bundle(self) -> None:
        self.live.alarms.known.clear()  # The last bundle may have failed, and its timers with it.
        self.held_from = self.holds.earliest(self.depth)
        self.is_held = False

    def arrived(self, key: str, parcel: bytes) -> tuple[list[bytes], list[int]]:
        items, stamps = unpacked(parcel)
        if self.depth and self.is_held and not is_resume(items[0]):
            return self.holds.take(self.depth, key), []
        return items, stamps

    def emitted(self) -> list[Any]:
        emitted = self.records()
        out = self.out
        if out.forwarded or out.intervals:
            # Scores do not wait for the bundle's end: FnApiRunner may fire the overall stage's timer in this bundle.
            partials = out.take_partials()
            emitted += [(key, packed([item])) for key, item in out.forwarded]
            emitted += [TaggedOutput(PARTIALS, (key, packed([item]))) for key, item in partials]
            if self.is_held:
                self.holds.send(self.depth + 1, out.forwarded + partials)
            out.forwarded = []
        return emitted

    def set(self, key: str, timer: Any) -> None:
        alarms = self.live.alarms
        for time in alarms.to_clear:
            timer.clear(dynamic_timer_tag=alarms.tag(time))
        for time in alarms.to_set:
            timer.set(Timestamp(micros=time), dynamic_timer_tag=alarms.tag(time))
        if self.is_held:
            self.holds.note(self.depth, key, alarms.to_set, alarms.to_clear)
        alarms.to_clear, alarms.to_set = [], []


@functools.cache
def _stateful_class(name: str, sorts: bool) -> type[_Stateful]:
    """A class for each stage of each learner: on FnApiRunner, fused DoFns that share a timer's name lose its firings.

    `--update` matches these names and coders, so they never change.
    """
    core_param: Any = beam.DoFn.StateParam(ReadModifyWriteStateSpec(f"{name}-core", CoreCoder()))
    inbox_param: Any = beam.DoFn.StateParam(BagStateSpec(f"{name}-inbox", BytesCoder()))
    log_param: Any = beam.DoFn.StateParam(BagStateSpec(f"{name}-log", BytesCoder()))
    timer_spec = TimerSpec(f"{name}-timer", TimeDomain.WATERMARK)
    timer_param: Any = beam.DoFn.TimerParam(timer_spec)

    class Firing(_Stateful):
        @on_timer(timer_spec)
        def fire(
            self,
            key: Any = beam.DoFn.KeyParam,
            tag: Any = beam.DoFn.DynamicTimerTagParam,
            core: Any = core_param,
            inbox: Any = inbox_param,
            log: Any = log_param,
            timer: Any = timer_param,
        ) -> Iterator[Any]:
            time = self.live.alarms.time_of(tag)
            if time >= self.held_from:
                timer.set(Timestamp(micros=time), dynamic_timer_tag=tag)
                return
            self.is_held = holds.are_needed(timer)
            if self.is_held:
                self.holds.timers[self.depth].discard((time, key))
                if (items := self.holds.take(self.depth, key)) and sorts:
                    self.live.hold(key, items, inbox)
                elif items:
                    list(self.live.answer(key, items, core, log))
            # Outputs take the timer's timestamp. Stamped with their event's, windows downstream would drop them.
            for _ in self.live.fire(key, time, time, core, inbox, log):
                yield from self.emitted()
            self.set(key, timer)

    class Holding(Firing):
        def process(self, keyed: tuple[str, bytes], inbox: Any = inbox_param, timer: Any = timer_param) -> None:
            key, parcel = keyed
            self.is_held = holds.are_needed(timer)
            if items := self.arrived(key, parcel)[0]:
                self.live.hold(key, items, inbox)
                self.set(key, timer)

    class Answering(Firing):
        def process(
            self,
            keyed: tuple[str, bytes],
            core: Any = core_param,
            log: Any = log_param,
            timer: Any = timer_param,
        ) -> Iterator[Any]:
            key, parcel = keyed
            self.is_held = holds.are_needed(timer)
            items, stamps = self.arrived(key, parcel)
            for index in self.live.answer(key, items, core, log) if items else ():
                yield from restamp(self.emitted(), stamps[index]) if stamps else self.emitted()
            self.set(key, timer)

    return Holding if sorts else Answering


def stateful(plan: Plan, depth: int, lookup: Lookup | None, job: str) -> _Stateful:
    stage = plan.stage_at(depth)
    return _stateful_class(f"{plan.name}-{stage.name}", stage.sorts)(plan, depth, lookup, job)
