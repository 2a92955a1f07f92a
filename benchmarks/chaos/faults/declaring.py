"""A fault, and the decorator that makes one from a function."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Fault:
    strike: Callable
    weight: float
    needs: str | None  # "redis" or "minio"
    excuses: tuple[str, ...]  # the reasons for which it may rightly make a run need submitting again

    @property
    def name(self):
        return self.strike.__doc__.rstrip(".")


def fault(weight, needs=None, excuses=()):
    return lambda strike: Fault(strike, weight, needs, excuses)
