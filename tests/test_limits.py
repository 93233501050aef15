"""What is at a limit of docs/concepts.md is taken, and what is past it is refused with the limit's value."""

import functools
import json

import pytest

from beam_online import Learner, ml

LEARNER = Learner(
    model=ml.parse("PriorClassifier()"),
    key="k",
    id="id",
    features=lambda record: dict.fromkeys(range(record["n_features"]), 1.0),
    target="y",
    time="t",
    keep=["kept"],
)
RECORD = {"k": "a", "id": 1, "t": 0, "y": "yes", "n_features": 1, "kept": None}


def _padded(size):
    return json.dumps(RECORD).ljust(size)


def _nested(depth):
    return RECORD | {"kept": functools.reduce(lambda inner, _: [inner], range(depth - 1), 1)}


LIMITS = {
    "record": (4 * 2**20, _padded),
    "nesting": (64, _nested),
    "features": (100_000, lambda size: RECORD | {"n_features": size}),
    "key": (4_096, lambda size: RECORD | {"k": "k" * size}),
    "id": (4_096, lambda size: RECORD | {"id": "i" * size}),
    "class": (4_096, lambda size: RECORD | {"y": "y" * size}),
}


@pytest.mark.parametrize("what", LIMITS)
def test_a_limit_is_where_the_manual_says(what):
    limit, record_of = LIMITS[what]
    assert LEARNER.replay([record_of(limit)]).rejected == []
    for size in (limit + 1, 10 * limit):
        (rejected,) = LEARNER.replay([record_of(size)]).rejected
        assert f"{limit:,}" in rejected["message"]


def test_a_record_that_is_too_large_once_encoded_is_refused():
    (rejected,) = LEARNER.replay([RECORD | {"kept": "x" * 4 * 2**20}]).rejected
    assert "the limit is 4,194,304" in rejected["message"]
