"""Sets a model beside its challengers and baselines, for the terminal and for the report."""

import functools
from collections.abc import Mapping
from typing import Any

from beam_online import ml

BASELINES = {"last": "baseline: last label", "mean": "baseline: mean or majority"}


def scalar_metrics(values: Mapping[str, Any]) -> list[str]:
    """A confusion matrix fits in no cell."""
    return [name for name, value in values.items() if not isinstance(value, dict | list)]


@functools.lru_cache(maxsize=256)
def bigger_is_better(metric: str) -> bool | None:
    """None for a metric of the user's own, of which a folder does not tell which way is better."""
    if metric not in ml.metrics.__all__ or metric in ("Rolling", "ConfusionMatrix"):
        return None
    return bool(getattr(ml.metrics, metric)().bigger_is_better)


def best_of(metric: str, values: list[float | None]) -> float | None:
    if (is_bigger := bigger_is_better(metric)) is None:
        return None
    return (max if is_bigger else min)((value for value in values if value is not None), default=None)
