"""What an engine tells whoever is waiting."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    cached: int = 0  # of those done, how many had results before the stage began
    notice: str = ""  # why the run is not moving


Watcher = Callable[[Progress], None]
