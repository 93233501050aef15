"""What every DoFn of a job does: it empties the outbox into its outputs and Beam's counters."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.metrics import Metrics
from apache_beam.pvalue import TaggedOutput
from apache_beam.transforms.window import GlobalWindow
from apache_beam.utils.timestamp import MIN_TIMESTAMP
from apache_beam.utils.windowed_value import create

from beam_online.keyed.build import announce_build
from beam_online.keyed.outbox import Outbox
from beam_online.keyed.parcels import Parcels
from beam_online.keyed.plan import Plan

PARTIALS = "partials"
TAGS = ("scored", "metrics", "models", "rejected", "alerts", PARTIALS)
"""Besides the main output, which is the next stage's items or, at the last stage, the predictions."""

UNSTAMPED: int = MIN_TIMESTAMP.micros
"""What `Create` and the text sources stamp."""

_GLOBAL = (GlobalWindow(),)


def stamped(value: Any, stamp: int) -> Any:
    """A `TimestampedValue` would cost as much as a model does."""
    return create(value, stamp, _GLOBAL)


def restamp(emitted: list[Any], stamp: int) -> list[Any]:
    for index, each in enumerate(emitted):
        if type(each) is TaggedOutput:
            each.value = create(each.value, stamp, _GLOBAL)
        else:
            emitted[index] = create(each, stamp, _GLOBAL)
    return emitted


class Step(beam.DoFn):
    def __init__(self, plan: Plan) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.plan = plan

    def setup(self) -> None:
        announce_build()
        self.out = Outbox()

    def records(self) -> list[Any]:
        """Takes the records of the six outputs."""
        out = self.out
        emitted: list[Any] = out.predictions
        out.predictions = []
        for record in out.scored:
            emitted.append(TaggedOutput("scored", record))
        out.scored.clear()
        if out.others:
            emitted += [TaggedOutput(name, record) for name, record in out.others]
            out.others.clear()
        return emitted

    def finish_bundle(self) -> Iterator[Any]:
        for name, gain in self.out.take_counts():
            Metrics.counter(f"beam_online.{self.plan.name}", name).inc(gain)
        yield from ()


class Packing(Step):
    """A step whose items go on in parcels."""

    def start_bundle(self) -> None:
        self.parcels = Parcels()

    def sent(self) -> list[Any]:
        return [stamped((key, parcel), stamp) for key, parcel, stamp in self.parcels.take()]

    def finish_bundle(self) -> Iterator[Any]:
        yield from super().finish_bundle()
        yield from self.sent()
