"""Two learners on one awkward input, and what any engine must make of it."""

import contextlib
import dataclasses
import math
import os
import random
import time
from collections import Counter
from unittest import mock

from beam_online import Learner, ml
from support import streams

ODD_KEYS = ["../../x", "</script>", "=1+1"]

_EVENTS = [
    *({"k": "ties", "id": n, "t": 100, "y": n, "lt": 100, "x": n % 7} for n in range(1_000)),
    *({"k": "labels", "id": id, "t": t} for id, t in [("early", 200), ("twice", 210), ("slow", 220), ("last", 400)]),
    {"k": "zones", "id": "none", "t": "1970-01-01 00:10:00"},
    {"k": "zones", "id": "offset", "t": "1970-01-01T02:10:01+02:00"},
    {"k": "zones", "id": "z", "t": "1970-01-01T00:10:02Z"},
    {"k": "zones", "id": "milliseconds", "t": 1_709_546_400_000},
    *({"k": k, "id": f"key {n}", "t": n, "y": 1, "lt": n} for n, k in enumerate([7, 7.0, "7", "007", *ODD_KEYS])),
    {"k": "a,b", "j": "c", "id": "comma 1", "t": 0},
    {"k": "a", "j": "b,c", "id": "comma 2", "t": 0},
    *(
        {"k": "numbers", "id": f"number {n}", "t": n, "x": x, "y": y, "lt": n}
        for n, (x, y) in enumerate([(1, 2), (math.nan, 4), (1, math.nan), (math.inf, 9), (1e200, 9), (1, 0)])
    ),
]
EVENTS = [{"j": "j", "stamp": 1_000, **event} for event in random.Random(0).sample(_EVENTS, len(_EVENTS))]
LABELS = [
    {"k": "labels", "j": "j", "id": id, "lt": lt, "y": y}
    for id, lt, y in [("early", 190, 4), ("twice", 211, 8), ("twice", 212, 99), ("never", 213, 99), ("slow", 281, 99)]
]

MEAN = Learner(
    name="mean",
    model=ml.parse("StatisticRegressor(Mean())"),
    key="k",
    id="id",
    features=["x"],
    target="y",
    time="t",
    label_time="lt",
    label_timeout=60,
)
LINEAR = dataclasses.replace(MEAN, name="linear", model=ml.parse(streams.REGRESSOR), key=["k", "j"])


@contextlib.contextmanager
def in_new_york():
    try:
        with mock.patch.dict(os.environ, TZ="America/New_York"):
            time.tzset()
            yield
    finally:
        time.tzset()


def assert_right(of_mean, of_linear):
    by_id = {record["id"]: record for record in of_mean.predictions}

    def found(field, ids):
        return [by_id[id][field] for id in ids]

    assert found("n_learned", map(str, range(1_000))) == list(range(1_000))
    assert found("prediction", ["early", "twice", "last"]) == [0, 4, 6]
    assert found("time", ["none", "offset", "z"]) == [f"1970-01-01T00:10:0{second}Z" for second in range(3)]
    assert found("key", [f"key {n}" for n in range(7)]) == ["7", "7", "7", "007", *ODD_KEYS]
    assert found("n_learned", [f"key {n}" for n in range(4)]) == [0, 1, 2, 0]
    assert found("prediction", ["number 5"]) == [3]
    assert Counter(r["reason"] for r in of_mean.rejected) == {"unmatched_label": 3, "bad_time": 1, "bad_feature": 2}
    assert any("time_format" in record["message"] for record in of_mean.rejected)
    assert {r["key"] for r in of_linear.predictions if "comma" in r["id"]} == {'["a,b","c"]', '["a","b,c"]'}
    for learner, outputs in (MEAN, of_mean), (LINEAR, of_linear):
        streams.assert_same(outputs, learner.replay(EVENTS, labels=LABELS))
