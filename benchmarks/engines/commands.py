"""The command line as a user meets it: whole processes, by the clock on the wall."""

import csv
import gzip
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.engines.turns import Turns

HERE = Path(__file__).resolve().parent
FLIGHTS = HERE.parents[1] / "data" / "flights_2013_jan_apr.csv.gz"
COMMAND = [sys.executable, "-m", "beam_online.cli"]
FLAGS = [
    *("--id", "id", "--time", "dep_utc", "--label-time", "label_utc"),
    *("--features", "dep_delay,distance,local_hour", "--target", "arr_delay"),
]
LINEAR = "StandardScaler() | LinearRegression()"
FOREST = "ARFRegressor(n_models=100, seed=1)"
ROWS = 150_000  # With fewer, starting the workers takes much of the time.
WORKERS = {
    "beam": {1: [], 2: ["--", "--direct_num_workers=2", "--direct_running_mode=multi_processing"]},
    "flink": {1: ["--engine", "flink"], 2: ["--engine", "flink", "--", "-p", "2"]},
}


def _run(*words):
    """Seconds, and the most bytes of memory that its largest process held."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        taken = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return taken, usage.ru_maxrss * 1_024


def _learn(source, key, model, *more):
    return _run(*COMMAND, "run", source, "--key", key, "--model", model, *FLAGS, "--out", "out", *more)


def _write_flights(folder, rows, files=1, hot=0):
    """The flights over and over, with new ids. In each ten rows, `hot` have the same carrier."""
    with gzip.open(FLIGHTS, "rt", newline="") as file:
        flights = list(csv.DictReader(file))
    for part in range(files):
        with open(f"{folder}/{part}.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, flights[0])
            writer.writeheader()
            for id in range(part, rows, files):
                writer.writerow(flights[id % len(flights)] | {"id": id} | ({"carrier": "XX"} if id % 10 < hot else {}))
    return f"{folder}/*.csv"


def _peak_memory(hot):
    with tempfile.TemporaryDirectory() as folder:
        return _learn(_write_flights(folder, 1_000_000, hot=hot), "carrier", LINEAR)[1]


def measure(count):
    contenders = {
        "help": lambda: _run(*COMMAND, "--help")[0],
        "ours": lambda: _learn(FLIGHTS, "carrier", LINEAR)[0],
        "plain": lambda: _run(sys.executable, HERE / "plain_pipeline.py", FLIGHTS, "out")[0],
    }
    turns = Turns(contenders, count)
    return {
        "help_seconds": turns.cost("help"),
        "flights_seconds": turns.cost("ours"),
        "flights_ratio": turns.ratio("ours", "plain"),
        "even_bytes": _peak_memory(hot=0),
        "hot_bytes": _peak_memory(hot=9),
    }


def with_two_workers(engine, count):
    with tempfile.TemporaryDirectory() as folder:
        source = _write_flights(folder, ROWS, files=4)
        runs = {n: lambda more=more: _learn(source, "dest", FOREST, *more)[0] for n, more in WORKERS[engine].items()}
        turns = Turns(runs, count)
    return {"rows": ROWS, "model": FOREST, "one": turns.cost(1), "two": turns.cost(2), "ratio": turns.ratio(1, 2)}
