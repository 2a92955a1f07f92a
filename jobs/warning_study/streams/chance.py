"""Random numbers that stay the same in every release of NumPy, so that a stranger gets the same draw."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from jobs.stats.arrays import Floats
from services.digests import digest_json

T = TypeVar("T")


class Chance:
    """A stream of its own for each purpose, so that one part of a draw never shifts another."""

    def __init__(self, seed: int, *purpose: str) -> None:
        self._stream = np.random.Philox(key=int(digest_json([seed, *purpose])[:32], 16))

    def below(self, limit: int) -> int:
        return int(self._stream.random_raw()) * limit >> 64

    def uniform(self, count: int) -> Floats:
        return (self._stream.random_raw(count) >> np.uint64(11)) / 2.0**53

    def order(self, count: int) -> Iterator[int]:
        """A shuffle of 0 to count − 1 that costs only as much as is taken from it."""
        moved: dict[int, int] = {}
        for place in range(count):
            chosen = place + self.below(count - place)
            yield moved.get(chosen, chosen)
            moved[chosen] = moved.get(place, place)

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return [items[place] for place in self.order(len(items))]
