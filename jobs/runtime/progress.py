"""The progress reports that an engine sends to whoever waits for a run."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    stage: str  # empty if none has begun
    done: int  # shards
    total: int
    cached: int = 0  # of those done, how many had results before the stage began
    notice: str = ""  # why the run is not moving


Watcher = Callable[[Progress], None]
