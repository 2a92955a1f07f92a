"""Drawing without replacement, with drawn moments kept apart on their route."""

from bisect import bisect_left, insort

from jobs.warning_study.streams.chance import Chance
from jobs.warning_study.streams.timeline import Moments, ticks


class Guard:
    """One guard serves all the strata of a set. With no distance, a draw is a simple random sample."""

    def __init__(self, seconds: float = 0) -> None:
        self._reach = ticks(seconds)
        self._drawn: list[int] = []

    def draw(self, units: Moments, count: int, chance: Chance) -> tuple[list[int], int]:
        """The places of up to `count` units, and how many draws were removed on the way."""
        places: list[int] = []
        removed = 0
        for place in chance.order(len(units)):
            if len(places) == count:
                break
            if self._admits(int(units[place])):
                places.append(place)
            else:
                removed += 1
        return places, removed

    def _admits(self, moment: int) -> bool:
        after = bisect_left(self._drawn, moment - self._reach)
        if self._reach and after < len(self._drawn) and self._drawn[after] <= moment + self._reach:
            return False
        insort(self._drawn, moment)
        return True
