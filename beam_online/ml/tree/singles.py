"""Single precision for what trees keep most of: feature values, cuts and times. It halves their stored size."""

from typing import Final

_SPLITTER: Final = 536870913.0  # 2**29 + 1: Veltkamp's product drops the last 29 of a double's 53 bits.


def single(value: float) -> float:
    """Rounds to 24 bits, keeping order. Large values stay exact, since times and ids differ in their last digits."""
    product = value * _SPLITTER
    return product - (product - value) if -65536.0 < value < 65536.0 else value


def is_single(value: float) -> bool:
    """Whether four bytes hold a value exactly."""
    product = value * _SPLITTER
    return value == 0.0 or (1e-37 < abs(value) < 1e38 and product - (product - value) == value)
