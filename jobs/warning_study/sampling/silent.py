"""S2: the silent background. It is drawn from every row of the test split, so it is a shard."""

import numpy as np
from pydantic import BaseModel

from jobs.runtime import Stage
from jobs.warning_study.protocol.study import Sampling
from jobs.warning_study.sampling.allocation import Budget, allocate, stratify
from jobs.warning_study.sampling.drawing import Drawn, Fleet, draw
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.scores import Stream, get_floats, get_moments
from jobs.warning_study.streams.timeline import Moments, ticks
from services.blobs import Blobs
from services.digests import Digest

SILENT = "silent"


class ToDrawSilent(BaseModel, frozen=True):
    streams: list[tuple[str, Stream]]  # by regime
    marks: Digest  # every union event and excluded anchor, sorted
    routes: list[str]
    devices: list[str | None]
    settings: Sampling
    seed: int


def far_from(moments: Moments, marks: Moments, distance: int) -> Moments:
    """The moments at `distance` or more from every mark. Rows are many, so it searches once a mark."""
    if distance == 0:
        return moments
    edges = np.zeros(len(moments) + 1, dtype=np.int32)
    np.add.at(edges, np.searchsorted(moments, marks - distance, side="right"), 1)
    np.add.at(edges, np.searchsorted(moments, marks + distance, side="left"), -1)
    far: Moments = moments[np.cumsum(edges[:-1]) == 0]
    return far


def draw_silent(shard: ToDrawSilent, blobs: Blobs) -> Drawn:
    settings, marks = shard.settings, get_moments(blobs, shard.marks)
    cells = {}
    for regime, stream in shard.streams:
        moving = get_moments(blobs, stream.moments)[get_floats(blobs, stream.speed) > settings.min_speed]
        cells[regime, SILENT] = far_from(moving, marks, ticks(settings.silent_distance))
    fleet, quotas = Fleet.of(shard.routes, shard.devices), dict.fromkeys(cells, settings.silent_clips)
    strata = stratify(cells, quotas, fleet.device_of_route, pool_up_to=0)
    allocate(strata, Budget(quotas, settings.silent_cap))
    return draw("S2", strata, quotas, fleet, shard.seed, Guard(settings.guard))


DRAW_SILENT = Stage("draw-silent", 1, ToDrawSilent, Drawn, draw_silent, checks_input=True)
