"""Checks items that may come from stored state. Their loose fields go to metrics and outputs much later."""

from datetime import datetime
from typing import Any, Final

from beam_online.keyed import order
from beam_online.keyed.items import Event, Label, RelayedEvent, RelayedLabel, Waiting
from beam_online.keyed.shelf import EVENTS, LABELS, Shelf
from beam_online.keyed.times import END, START, restored
from beam_online.ml._core.codecs import expect
from beam_online.ml._core.inputs import HUGE

_ANY_KIND: Final[Any] = (Event, Label, Waiting, RelayedEvent, RelayedLabel)


def vet_queues(shelf: Shelf) -> None:
    for data in shelf.queues[EVENTS].values():
        vetted(data, (Waiting,))
    for data in shelf.queues[LABELS].values():
        vetted(data, (Label, RelayedLabel))


def vetted(data: bytes, kinds: Any = _ANY_KIND) -> Any:
    """The decoded item."""
    time = order.time_of(data)
    item = order.decoded(data)
    kind = type(item)
    expect(kind in kinds, "an item of the kind that waits there")
    if time != END or kind is not Waiting or len(kinds) > 1:  # A later stage waits for a label without a deadline.
        _vet_time(time)
    if kind is RelayedEvent:
        _vet_answers([item.base, item.present, item.label])
    else:
        expect(_is_answer(item.target, True), "a label")
    if kind is Waiting:
        _vet_time(item.time)
        served = item.served
        _vet_answers([served.base, served.prediction, served.proba, served.last, served.mean])
        for prediction, proba in served.challengers or ():
            _vet_answers([prediction, proba])
    elif kind is Event or kind is RelayedEvent:
        expect(_is_json(item.record), "a record that JSON can hold")
        if kind is Event and item.label_time > time:
            _vet_time(item.label_time)
    features: dict[str, Any] | None = None if kind is RelayedLabel else item.features
    if features is not None:
        for value in features.values():
            expect(_is_answer(value, False) or isinstance(value, datetime), "a feature")
    return item


def _vet_answers(values: list[object]) -> None:
    for value in values:
        expect(_is_answer(value, True), "a label or a prediction")


def _vet_time(time: int) -> None:
    expect(restored(time) != START, "a time")


def _is_answer(value: Any, may_be_dict: bool) -> bool:
    if isinstance(value, float):
        return -HUGE <= value <= HUGE
    if may_be_dict and isinstance(value, dict):
        return all(_is_answer(name, False) and _is_answer(item, False) for name, item in value.items())
    return value is None or isinstance(value, (str, int))


def _is_json(value: Any) -> bool:
    if value is None:
        return True
    if isinstance(value, dict):
        return all(isinstance(name, str) and _is_json(item) for name, item in value.items())
    if isinstance(value, list):
        return all(_is_json(item) for item in value)
    return isinstance(value, (str, int, float))
