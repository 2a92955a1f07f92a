"""One axis of a figure: where each value is drawn, and which round values get a tick."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from jobs.notes.numbers import number

Format = Callable[[float], str]

ROUNDING = 1e-9  # a tick at the very end of an axis must not be lost by a last bit


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start: float  # where `low` is drawn
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float, margin: float = 0.0) -> Self:
        """An axis that holds all the values, with `margin` of their range on each side."""
        known = list(values) or [0.0]
        low = min(known)
        high = max(known)
        room = margin * (high - low)
        is_one_point = high - low <= max(1e-12 * abs(high), 1e-300)
        if is_one_point:
            room = abs(high) / 10 or 1.0
        return cls(low - room, high + room, start, end)

    @property
    def range(self) -> float:
        return self.high - self.low

    def at(self, value: float) -> float:
        length = self.end - self.start
        offset = length * (value - self.low) / self.range
        return round(self.start + offset, 1)

    def ticks(self, most: int, show: Format | None = None) -> list[tuple[float, str]]:
        """Round values, each with its place and its label. There are at least two."""
        step = _round_step(self.range / most)
        first = math.ceil(self.low / step - ROUNDING)
        last = math.floor(self.high / step + ROUNDING)
        if first >= last:  # one tick gives no scale
            return self.ticks(most + 1, show)
        largest = max(abs(first), abs(last))
        digits = max(4, len(str(largest)) + 1)  # enough to tell the ticks apart

        ticks = []
        for multiple in range(first, last + 1):
            value = multiple * step
            label = show(value) if show else number(value, digits)
            ticks.append((self.at(value), label))
        return ticks

    def ticks_that_fit(
        self, most: int, show: Format | None, edges: tuple[float, float], letter: float
    ) -> list[tuple[float, str]]:
        """Those whose labels touch neither the edges nor each other. `letter` is a letter's width.

        A label that is cut short reads as another number, as 450,000,000 would as 0,000,000.
        """
        for finer in (most, 2 * most, 4 * most):
            free_from, right = edges
            fitting = []
            for place, label in self.ticks(finer, show):
                half = letter * len(label) / 2
                if free_from <= place - half and place + half <= right:
                    fitting.append((place, label))
                    free_from = place + half + letter
            if len(fitting) > 1:
                break
        return fitting


def _round_step(least: float) -> float:
    """The smallest step of 1, 2 or 5 times a power of ten that is `least` or more."""
    power = 10.0 ** math.floor(math.log10(least))
    for factor in (1, 2, 5):
        if power * factor >= least * (1 - ROUNDING):
            return power * factor
    return power * 10
