"""Keeps a contender running as a live job on a mini-cluster of its own, and feeds it a second of events at a time."""

import contextlib
import json
import multiprocessing
import os
import tempfile
import time
import urllib.request
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from pyflink.common import Configuration, Duration, Types, WatermarkStrategy
from pyflink.datastream import StreamExecutionEnvironment
from pyflink.datastream.connectors import Sink
from pyflink.datastream.connectors.file_system import FileSource, StreamFormat
from pyflink.java_gateway import get_gateway

from benchmarks.engines import flink_contenders, job

_ADDRESSES = ("jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address", "rest.address")
_SETTINGS = {
    **dict.fromkeys(_ADDRESSES, "127.0.0.1"),
    "metrics.fetcher.update-interval": "100 ms",
}
_POLL_SECONDS = 0.25
_WARM_UP_EVENTS = 30_000
"""Nearly all keys get their state, and the JVM compiles."""


def _environment():
    return StreamExecutionEnvironment.get_execution_environment(Configuration.from_dict(_SETTINGS)).set_parallelism(1)


def _process():
    """A mini-cluster's workers are threads of the process that started it, and change its environment."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _collect(who, rows):
    env = _environment()
    lines = env.from_collection(list(map(json.dumps, rows)), Types.STRING())
    predictions, scored = flink_contenders.CONTENDERS[who](env, lines)
    with predictions.union(scored).execute_and_collect() as found:
        return list(found)


def records(who, rows):
    with _process() as process:
        return process.submit(_collect, who, rows).result()


class _LiveJob:
    def __init__(self, folder, who, events, keys):
        self.folder, self.events = Path(folder), events
        self.rows = job.stream(events, keys)
        self.seconds = 0
        jvm = get_gateway().jvm
        self.jvm_stat = Path(f"/proc/{jvm.java.lang.ProcessHandle.current().pid()}/stat")
        env = _environment()
        files = FileSource.for_record_stream_format(StreamFormat.text_line_format(), folder)
        source = files.monitor_continuously(Duration.of_millis(200)).build()
        lines = env.from_source(source, WatermarkStrategy.no_watermarks(), "events")
        for output in flink_contenders.CONTENDERS[who](env, lines):
            sink = Sink(jvm.org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink())
            output.sink_to(sink).name("Sink").disable_chaining()  # Flink counts the records between chains.
        started = self._cpu_time()
        self.client = env.execute_async()
        cluster = self.client._j_job_client.getClass().getDeclaredField("miniCluster")
        cluster.setAccessible(True)
        address = cluster.get(self.client._j_job_client).getRestAddress().get().toString()
        self.page = f"{address}/jobs/{self.client.get_job_id()}"
        self._send(events // 100)  # So each batch reaches into the next second, and the watermark passes its own.
        while not any(read for name, read in self._records_read() if not name.startswith("Source")):
            time.sleep(_POLL_SECONDS)
        self.start_up = self._cpu_time() - started

    def _send(self, count):
        draft = self.folder / ".draft"
        draft.write_text("".join(json.dumps(next(self.rows)) + "\n" for _ in range(count)))
        draft.rename(self.folder / str(time.time_ns()))

    def _records_read(self):
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.page) as response:
            status = json.load(response)
        if status["state"] == "FAILED":
            self.client.get_job_execution_result().result()
        return [(chain["name"], chain["metrics"]["read-records"]) for chain in status["vertices"]]

    def _emitted(self):
        return sum(read for name, read in self._records_read() if name.startswith("Sink"))

    def _cpu_time(self):
        user, system = self.jvm_stat.read_text().rpartition(")")[2].split()[11:13]
        return time.process_time() + (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def turn(self):
        """CPU seconds per event, of Python and the JVM together."""
        self._send(self.events)
        self.seconds += 1
        started = self._cpu_time()
        while self._emitted() < 2 * self.events * self.seconds:
            time.sleep(_POLL_SECONDS)
        return (self._cpu_time() - started) / self.events


_job = None


def _start(*arguments):
    global _job
    _job = _LiveJob(*arguments)
    return _job.start_up


def _turn():
    return _job.turn()


def _stop():
    _job.client.cancel().result()


@contextlib.contextmanager
def timed(runs):
    with contextlib.ExitStack() as stack:
        folders = {run: stack.enter_context(tempfile.TemporaryDirectory()) for run in runs}
        processes = {run: stack.enter_context(_process()) for run in runs}
        starting = {run: process.submit(_start, folders[run], *run) for run, process in processes.items()}
        start_ups = {run: future.result() for run, future in starting.items()}
        for process in processes.values():
            stack.callback(process.submit, _stop)
        warming = [processes[run].submit(_turn) for run in runs for _ in range(_WARM_UP_EVENTS // run.events)]
        for turn in warming:
            turn.result()
        yield {run: (start_ups[run], lambda on=processes[run]: on.submit(_turn).result()) for run in runs}
