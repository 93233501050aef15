"""For each way of running on Beam: the floor, what people usually write, the best by hand with River, and ours."""

import pickle

import apache_beam as beam
from apache_beam.coders import BytesCoder, FastPrimitivesCoder, PickleCoder
from apache_beam.pvalue import TaggedOutput
from apache_beam.transforms.userstate import BagStateSpec, ReadModifyWriteStateSpec, TimerSpec, on_timer

from beam_online.beam import LearnPerKey
from benchmarks.engines import job

BYTES = beam.DoFn.StateParam(ReadModifyWriteStateSpec("bytes", BytesCoder()))
OBJECT = beam.DoFn.StateParam(ReadModifyWriteStateSpec("object", PickleCoder()))
BAG = beam.DoFn.StateParam(BagStateSpec("bag", FastPrimitivesCoder()))


def _both(prediction, scored):
    return prediction, TaggedOutput("scored", scored)


class SortedFloor(beam.DoFn):
    def process(self, group):
        for _ in job.by_time(group[1]):
            yield from _both(job.PREDICTION, job.SCORED)


class SortedTuned(beam.DoFn):
    def process(self, group):
        model = job.river_model()
        for row in job.by_time(group[1]):
            yield from _both(*job.river_step(model, row))


class ArrivalFloor(beam.DoFn):
    def process(self, keyed, state=BYTES):
        state.write(state.read() or bytes(500))
        return _both(job.PREDICTION, job.SCORED)


class Usual(beam.DoFn):
    def process(self, keyed, state=BYTES):
        stored = state.read()
        model = pickle.loads(stored) if stored else job.river_model()
        records = job.river_step(model, keyed[1])
        state.write(pickle.dumps(model))
        return _both(*records)


class ArrivalTuned(beam.DoFn):
    """The model stays an object until the bundle commits."""

    def process(self, keyed, state=OBJECT):
        model = state.read() or job.river_model()
        records = job.river_step(model, keyed[1])
        state.write(model)
        return _both(*records)


def _buffering(state_param, release):
    spec = TimerSpec("timer", beam.TimeDomain.WATERMARK)
    timer_param = beam.DoFn.TimerParam(spec)

    class Buffering(beam.DoFn):
        def start_bundle(self):
            self.timers = set()

        def process(self, keyed, bag=BAG, timer=timer_param):
            bag.add(keyed[1])
            second = int(keyed[1]["time"]) + 1
            if (keyed[0], second) not in self.timers:
                self.timers.add((keyed[0], second))
                timer.set(second, dynamic_timer_tag=str(second))

        @on_timer(spec)
        def fire(self, bag=BAG, state=state_param):
            rows = job.by_time(bag.read())
            bag.clear()
            yield from release(rows, state)

    return Buffering


def _release_nothing(rows, state):
    state.write(state.read() or bytes(500))
    for _ in rows:
        yield from _both(job.PREDICTION, job.SCORED)


def _release_to_river(rows, state):
    model = state.read() or job.river_model()
    for row in rows:
        yield from _both(*job.river_step(model, row))
    state.write(model)


def _by_hand(step, groups=False):
    def apply(events):
        keyed = events | beam.Map(lambda row: (row["key"], row)).with_output_types(tuple[str, dict])
        outputs = (keyed | beam.GroupByKey() if groups else keyed) | beam.ParDo(step()).with_outputs(
            "scored", main="main"
        )
        return outputs.main, outputs.scored

    return apply


def _ours(order, is_bounded=False):
    def apply(events):
        events.is_bounded = is_bounded  # The local runner has no unbounded source that is fast enough to measure with.
        outputs = events | LearnPerKey(job.learner(order))
        return outputs.predictions, outputs.scored

    return apply


CONTENDERS = {
    ("bounded", "ours"): _ours("event_time", is_bounded=True),
    ("bounded", "floor"): _by_hand(SortedFloor, groups=True),
    ("bounded", "tuned"): _by_hand(SortedTuned, groups=True),
    ("arrival", "ours"): _ours("arrival"),
    ("arrival", "floor"): _by_hand(ArrivalFloor),
    ("arrival", "tuned"): _by_hand(ArrivalTuned),
    ("arrival", "usual"): _by_hand(Usual),
    ("event_time", "ours"): _ours("event_time"),
    ("event_time", "floor"): _by_hand(_buffering(BYTES, _release_nothing)),
    ("event_time", "tuned"): _by_hand(_buffering(OBJECT, _release_to_river)),
}
