"""Several items of a key as one element of a shuffle, whose cost is per element, and more than the model's."""

from typing import Final

from beam_online.keyed.outbox import Outbox
from beam_online.ml._core.framing import pack, unpack

_MOST_ITEMS: Final = 100_000
_MOST_BYTES: Final = 16 * 1024 * 1024


def packed(items: list[bytes]) -> bytes:
    parcel: bytes = pack([items, []])
    return parcel


def unpacked(parcel: bytes) -> tuple[list[bytes], list[int]]:
    """The items, and the engine's timestamp of each. There are none where all have the parcel's own."""
    items, stamps = unpack(parcel)
    return items, stamps


class _Parcel:
    def __init__(self) -> None:
        self.items: list[bytes] = []
        self.stamps: list[int] = []


class Parcels:
    def __init__(self) -> None:
        self.open: dict[str, _Parcel] = {}
        self.items = 0
        self.bytes = 0

    def gather(self, out: Outbox, stamp: int) -> bool:
        """Takes the forwarded items, and says whether it is time to send them."""
        for key, item in out.forwarded:
            parcel = self.open.get(key)
            if parcel is None:
                parcel = self.open[key] = _Parcel()
            parcel.items.append(item)
            parcel.stamps.append(stamp)
            self.items += 1
            self.bytes += len(item)
        out.forwarded = []
        return self.items > _MOST_ITEMS or self.bytes > _MOST_BYTES

    def take(self) -> list[tuple[str, bytes, int]]:
        """Each with its key, and the earliest timestamp in it: it must hold the watermark back for all its items."""
        taken: list[tuple[str, bytes, int]] = []
        for key, parcel in self.open.items():
            earliest = min(parcel.stamps)
            taken.append((key, pack([parcel.items, parcel.stamps if max(parcel.stamps) > earliest else []]), earliest))
        self.open = {}
        self.items = self.bytes = 0
        return taken
