"""A live key in an engine's state: a cell with its model and scores, a bag with its shelf's log, and an inbox."""

import zlib
from collections.abc import Iterable
from typing import Any, Final, Protocol

import msgspec

from beam_online.keyed.deferred import Deferred, bytes_of
from beam_online.keyed.machine import Machine
from beam_online.keyed.stage import Stage
from beam_online.ml._core.codecs import expect
from beam_online.ml._core.framing import DAMAGE, damaged, seal, unseal

CORE: Final = b"BOk"
LOG: Final = b"BOl"
INBOX: Final = b"BOi"

_CHANGES_PER_CHUNK: Final = 1_024  # Runners limit the size of one value.
_CACHED_KEYS: Final = 16_384
_CACHED_BYTES: Final = 64 * 1024 * 1024

_ITEMS: Final[Any] = list[bytes]
_as_items: Final[Any] = msgspec.msgpack.Decoder(_ITEMS).decode


class Cell(Protocol):
    def read(self) -> Deferred | bytes | None: ...
    def write(self, value: Deferred) -> None: ...
    def clear(self) -> None: ...


class Bag(Protocol):
    def read(self) -> Iterable[bytes]: ...
    def add(self, value: bytes) -> None: ...
    def clear(self) -> None: ...


def add_to_inbox(inbox: Bag, items: list[bytes]) -> None:
    inbox.add(seal(INBOX, items))


def read_inbox(inbox: Bag) -> list[bytes]:
    items: list[bytes] = []
    for entry in inbox.read():
        items.extend(unseal(INBOX, entry, _as_items))
    items.sort()
    return items


class Held:
    """A key in memory, and what it has written."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.written: Deferred | None = None
        self.is_stored = False
        self.chunks = 0
        self.changes = 0
        self.checksum = 0
        """Of the log. With it in the cell, equal cells mean equal keys."""
        self.core_size = 0
        self.log_size = 0
        self.counted = 0

    def encode(self) -> bytes:
        data = seal(CORE, [self.chunks, self.changes, self.checksum, self.machine.dump()])
        self.core_size = len(data)
        return data

    def write(self, core: Cell, log: Bag) -> None:
        shelf = self.machine.shelf
        changes = shelf.changes
        if changes is None or self.changes + len(changes) > 2 * shelf.size + 64 or (shelf.size == 0 and self.chunks):
            self.clear_log(log)
            changes = shelf.dump() if shelf.size else []
        for start in range(0, len(changes) if shelf.size else 0, _CHANGES_PER_CHUNK):
            some = changes[start : start + _CHANGES_PER_CHUNK]
            chunk = seal(LOG, [self.chunks, some])
            log.add(chunk)
            self.chunks += 1
            self.changes += len(some)
            self.checksum = _chained(self.checksum, chunk)
            self.log_size += len(chunk)
        shelf.changes = []
        if self.written is None or self.written.data is not None:
            self.written = Deferred(self)
        core.write(self.written)
        self.is_stored = True

    def clear_log(self, log: Bag) -> None:
        if self.chunks:
            log.clear()
        self.chunks = self.changes = self.checksum = self.log_size = 0


def _chained(checksum: int, chunk: bytes) -> int:
    return zlib.crc32(chunk[-4:], checksum)  # A chunk ends with its own checksum.


class Cache:
    """The keys that were used lately, so that a key is not decoded for each call. The engine's cell always decides."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.young: dict[str, Held] = {}
        self.old: dict[str, Held] = {}
        self.weight = 0

    def take(self, key: str, core: Cell, log: Bag) -> Held | None:
        """The key leaves the cache while it changes, so that a call that fails halfway leaves nothing behind."""
        held = self.young.pop(key, None)
        if held is None:
            held = self.old.pop(key, None)
        else:
            self.weight -= held.counted
        stored = core.read()
        if stored is None:
            return None
        written = None if held is None else held.written
        if written is not None and (stored is written or bytes_of(stored) == written.data):
            return held
        return self._read(key, bytes_of(stored), log)

    def put(self, key: str, held: Held) -> None:
        if len(self.young) >= _CACHED_KEYS or self.weight > _CACHED_BYTES:
            self.old, self.young, self.weight = self.young, {}, 0
        self.young[key] = held
        held.counted = held.core_size + held.log_size
        self.weight += held.counted

    def _read(self, key: str, data: bytes, log: Bag) -> Held:
        try:
            chunks, changes, checksum, core = unseal(CORE, data)
            sealed = list(log.read()) if chunks else []
            # A bag keeps no order.
            bodies: list[Any] = sorted([(unseal(LOG, chunk), chunk) for chunk in sealed], key=_position)
            found = 0
            for _, chunk in bodies:
                found = _chained(found, chunk)
            expect(len(bodies) == chunks and found == checksum and type(changes) is int, "the log that the key wrote")
            machine, is_intact = self.stage.open(key, core, [body[1] for body, _ in bodies])
        except DAMAGE as error:
            raise damaged(error) from error
        held = Held(machine)
        held.is_stored = True
        held.chunks = len(sealed)
        held.changes = changes
        held.checksum = found
        held.core_size = len(data)
        held.log_size = sum([len(chunk) for chunk in sealed])
        machine.shelf.changes = [] if is_intact else None
        return held


def _position(entry: Any) -> Any:
    return entry[0][0]
