"""Moments on routes, as whole numbers.

A *moment* is a route's number and a time in milliseconds, packed into one integer. Moments sort by route
and then by time, and no window reaches from one route into the next, so one sorted array serves all
routes. They are whole numbers because floats misjudge gaps that are exact on the grid.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jobs.stats.arrays import Flags, Floats

Moments = NDArray[np.int64]

TICKS_A_SECOND = 1000
TIME_BITS = 45
MAX_ROUTES = 250_000
LONG_GAP = 5  # seconds between rows. Past it, the times may be milliseconds
_TIME_MASK = (1 << TIME_BITS) - 1
_TIME_ZERO = 1 << (TIME_BITS - 1)  # halfway, so that a time may be negative
NEVER = np.iinfo(np.int64).max


def ticks(seconds: float) -> int:
    return round(seconds * TICKS_A_SECOND)


def moments_of(routes: ArrayLike, seconds: ArrayLike) -> Moments:
    times = np.rint(np.asarray(seconds, dtype=float) * TICKS_A_SECOND).astype(np.int64)
    route_starts = np.asarray(routes, dtype=np.int64) << TIME_BITS
    moments: Moments = route_starts + _TIME_ZERO + times
    return moments


def routes_of(moments: Moments) -> Moments:
    return moments >> TIME_BITS


def seconds_of(moments: Moments) -> Floats:
    times = (moments & _TIME_MASK) - _TIME_ZERO
    return times / TICKS_A_SECOND


def usual_gap(moments: Moments) -> float | None:
    """The median seconds from one of the sorted moments to the next on its route."""
    is_same_route = np.diff(routes_of(moments)) == 0
    gaps = np.diff(moments)[is_same_route]
    if not len(gaps):
        return None
    return float(np.median(gaps)) / TICKS_A_SECOND


def first_between(marks: Moments, starts: Moments, ends: Moments) -> Moments:
    """The first of the sorted marks in each closed window, or NEVER."""
    places = np.searchsorted(marks, starts)
    first = np.append(marks, NEVER)[places]
    return np.where(first <= ends, first, NEVER)


def is_near(moments: Moments, marks: Moments, reach: int) -> Flags:
    """Whether one of the sorted marks lies within `reach` ticks of each moment, both ends included."""
    near: Flags = first_between(marks, moments - reach, moments + reach) != NEVER
    return near


def spaced(moments: Moments, gap: int) -> Moments:
    """From sorted moments, each route's first, and then each that is `gap` or more after the last taken."""
    if gap <= 1 or not len(moments):
        return moments
    # Whatever follows a pause of `gap` is taken for certain, so the stretches between such pauses are
    # independent, and all of them advance together.
    after_pauses = np.flatnonzero(np.diff(moments) >= gap) + 1
    places = np.append(0, after_pauses)
    ends = np.append(after_pauses, len(moments))
    taken = []
    while len(places):
        taken.append(moments[places])
        places = np.searchsorted(moments, taken[-1] + gap)
        goes_on = places < ends
        places = places[goes_on]
        ends = ends[goes_on]
    return np.sort(np.concatenate(taken))
