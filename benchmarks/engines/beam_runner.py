"""Runs one contender on FnApiRunner, in this process."""

import contextlib
import gc
import time

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, worker_handlers
from apache_beam.transforms.window import GlobalWindows

from benchmarks.engines import job
from benchmarks.engines.beam_contenders import CONTENDERS

# For every contender. With many keys, the runner's cache spends about 2 ms weighing each value that it takes in.
worker_handlers.STATE_CACHE_SIZE_MB = 0

_elements = []
_found = []


def _source(_):
    return globals()["_elements"]  # Named directly, Beam would infer a type from every one of the rows.


def _keep(record):
    _found.append(record)


def _drop(record):
    pass


def _run(contender, rows, sink):
    _elements[:] = [GlobalWindows.windowed_value(row, row["time"]) for row in rows]
    gc.collect()
    gc.freeze()  # A real source does not keep its rows for the collector to walk.
    started = time.process_time()
    with beam.Pipeline(FnApiRunner(), PipelineOptions([])) as pipeline:
        for number, output in enumerate(contender(pipeline | beam.Impulse() | beam.FlatMap(_source))):
            output | f"Sink {number}" >> beam.FlatMap(sink)
    taken = time.process_time() - started
    gc.unfreeze()
    return taken


def _timed(run):
    contender, rows = CONTENDERS[run.who], job.events(run.events, run.keys)
    start_up = min(_run(contender, rows[:1], _drop) for _ in range(3))
    return start_up, lambda: (_run(contender, rows, _drop) - start_up) / run.events


def timed(runs):
    """A turn is a whole job, less its start-up, which is a job of one event."""
    return contextlib.nullcontext({run: _timed(run) for run in runs})


def records(who, rows):
    _found.clear()
    _run(CONTENDERS[who], rows, _keep)
    return list(_found)
