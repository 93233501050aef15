"""The order of a key's items, as the order of their bytes: time, phase, id, a zero byte, and then the item itself.

Sorting bytes needs no decoding, takes a third of the memory that dicts do, and is the same on every engine.
"""

from typing import Any, Final

from mypy_extensions import i64

from beam_online.keyed import items
from beam_online.ml._core.errors import StateError
from beam_online.ml._core.framing import DAMAGE, damaged, pack, unpack

# What goes first at equal times. A label may come at its event's very deadline, and an event at its label's.
RESUME: Final = b"\x00"
LABEL: Final = b"\x01"
EVENT_DEADLINE: Final = b"\x02"
EVENT: Final = b"\x03"
LABEL_DEADLINE: Final = b"\x04"

_OFFSET: Final = 2**60
_COMPLEMENT: Final = bytes.maketrans(b"0123456789", b"9876543210")
_decode: Final[Any] = items.decode


def instant(time: int) -> bytes:
    """Sorts after every item before `time`, and before every other."""
    return (time + _OFFSET).to_bytes(8, "big")


def encoded(time: int, phase: bytes, id: str | None, item: object) -> bytes:
    body: bytes = pack(item)
    return b"".join([instant(time), phase, rank(id), b"\x00", body])


def rank(id: str | None) -> bytes:
    """Whole numbers by value, then text by code point. The result holds no zero byte."""
    if id is None:
        return b""
    text = id.encode()
    negative = text.startswith(b"-")
    digits = text[1:] if negative else text
    if len(digits) > 200 or not digits.isdigit():
        return b"\xf0" + text.replace(b"\x01", b"\x01\x02").replace(b"\x00", b"\x01\x01")
    padding = b""
    if digits[0] == 48:  # "007" goes where 7 does, just after it.
        stripped = digits.lstrip(b"0")
        padding = b"\x01" * (len(digits) - len(stripped))
        digits = stripped
    if negative:
        return b"\x01" + _LENGTHS[255 - len(digits)] + digits.translate(_COMPLEMENT) + padding
    return b"\x02" + _LENGTHS[len(digits) + 1] + digits + padding


_LENGTHS: Final = [bytes([length]) for length in range(256)]


def time_of(data: bytes) -> int:
    if len(data) < 11 or data[0] > 0x18:
        raise StateError("damaged state: expected an item that starts with its time")
    time: i64 = 0
    for index in range(8):
        time = (time << 8) | data[index]
    return int(time) - _OFFSET


def decoded(data: bytes) -> Any:
    start = 9
    while start < len(data) and data[start] != 0:
        start += 1
    try:
        return unpack(data[start + 1 :], _decode)
    except DAMAGE as error:
        raise damaged(error) from error


def with_item(data: bytes, item: object) -> bytes:
    """Another item in the same place."""
    body: bytes = pack(item)
    return data[: data.index(b"\x00", 9) + 1] + body
