"""The draw of the repaired design, in which every second of the test split lies in exactly one span.

A span starts at its clip's anchor, and counts the events that begin within it. So an event has one unit,
whether or not a system alerted. The span that starts at an alert event is in S1, and all others are in S2.
With an alert at 14 s on a route of 40 s, the spans are 0-10, 10-14, 14-24 (S1), 24-34 and 34-40.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from pydantic import BaseModel

from jobs.runtime import Stage
from jobs.warning_study.protocol.sampling_settings import Sampling
from jobs.warning_study.sampling.allocation import Budget, Cell, Stratum, allocate
from jobs.warning_study.sampling.drawing import Drawn, Fleet, draw
from jobs.warning_study.sampling.events import Anchors, Events
from jobs.warning_study.sampling.silent import SILENT, far_from
from jobs.warning_study.streams.exposure import Exposure
from jobs.warning_study.streams.guard import Guard
from jobs.warning_study.streams.scores import get_moments, put_array
from jobs.warning_study.streams.timeline import TICKS_A_SECOND, Moments, moments_of, ticks
from services.blobs import Blobs
from services.digests import Digest

LONGEST_GAP = 1.5  # steps between two rows of one stretch. A longer gap is time that was not recorded
NO_CAP = 0  # only a device's own stratum has a cap, and this design has none


@dataclass(frozen=True)
class Spans:
    starts: Moments
    ends: Moments  # the first moment that a span does not hold

    @classmethod
    def tiling(cls, rows: Moments, anchors: Moments, step: int, length: int) -> Self:
        """Cuts the sorted rows' time at each gap and each anchor, and each piece into `length` ticks."""
        if not len(rows):
            return cls(rows, rows)
        is_last = np.append(np.diff(rows) > LONGEST_GAP * step, True)
        is_first = np.roll(is_last, 1)
        stretch_starts = rows[is_first]
        stretch_ends = rows[is_last] + step

        piece_starts = np.union1d(stretch_starts, anchors)
        stretches = np.searchsorted(stretch_starts, piece_starts, side="right") - 1
        following = np.append(piece_starts[1:], stretch_ends[-1])
        piece_ends = np.minimum(following, stretch_ends[stretches])

        counts = -(-(piece_ends - piece_starts) // length)  # rounded up
        pieces = np.repeat(np.arange(len(counts)), counts)
        earlier_spans = np.cumsum(counts) - counts
        places_in_piece = np.arange(len(pieces)) - earlier_spans[pieces]
        starts = piece_starts[pieces] + places_in_piece * length
        return cls(starts, np.minimum(starts + length, piece_ends[pieces]))

    def seconds_from(self, start: Moments) -> float:
        """The length of the span that starts at this moment."""
        place = np.searchsorted(self.starts, start)
        return float(self.ends[place] - self.starts[place]) / TICKS_A_SECOND


class ToDrawSpans(BaseModel, frozen=True):
    regime: str
    rows: Digest
    cells: list[tuple[str, Digest]]  # each cell of S1, with its events' anchors
    excluded: Digest
    step: int  # in ticks
    routes: list[str]
    devices: list[str | None]
    settings: Sampling
    seed: int


def draw_spans(shard: ToDrawSpans, blobs: Blobs) -> Drawn:
    """A simple random sample from each cell of one regime. No cap or guard enters it, so π is exact."""
    settings = shard.settings
    # Excluded time is cut out before the spans are laid, so that no system's alerts decide what is left.
    excluded = get_moments(blobs, shard.excluded)
    rows = far_from(get_moments(blobs, shard.rows), excluded, ticks(settings.exclusion) + 1)

    cells = {(shard.regime, name): get_moments(blobs, digest) for name, digest in shard.cells}
    anchors = np.concatenate([rows[:0], *cells.values()])
    spans = Spans.tiling(rows, anchors, shard.step, ticks(settings.span))
    silent = {(shard.regime, SILENT): np.setdiff1d(spans.starts, anchors)}

    fleet = Fleet.of(shard.routes, shard.devices)
    s1 = _draw_set("S1", cells, settings.alert_clips, fleet, shard.seed)
    s2 = _draw_set("S2", silent, settings.silent_spans, fleet, shard.seed)
    route_numbers = {route: number for number, route in enumerate(shard.routes)}
    clips = []
    for clip in [*s1.clips, *s2.clips]:
        start = moments_of(route_numbers[clip.route], clip.t)
        clips.append(clip.model_copy(update={"span_seconds": spans.seconds_from(start)}))
    return Drawn(clips=clips, cells=[*s1.cells, *s2.cells])


def _draw_set(name: str, cells: Mapping[Cell, Moments], clips: int, fleet: Fleet, seed: int) -> Drawn:
    """Each cell gets one clip, even if that exceeds `clips`. The rest go in proportion to size."""
    whole_set = (name, "")  # the cells share one quota
    shares = [Stratum(whole_set, None, units) for units in cells.values()]
    allocate(shares, Budget({whole_set: max(clips, len(cells))}, NO_CAP))

    strata = [replace(share, cell=cell) for share, cell in zip(shares, cells, strict=True)]
    quotas = {stratum.cell: stratum.draws for stratum in strata}
    return draw(name, strata, quotas, fleet, seed, Guard())


DRAW_SPANS = Stage(
    name="draw-spans",
    version=1,
    arguments=ToDrawSpans,
    result=Drawn,
    compute=draw_spans,
    label=lambda shard: shard.regime,
)


def draw_span_clips(exposure: Exposure, events: Events, anchors: Anchors) -> Drawn:
    """S1 and S2 of every regime."""
    blobs = exposure.run.blobs
    scores = exposure.scores
    shards = []
    for regime in exposure.regimes:
        cells = []
        for (own_regime, name), units in events.cells.items():
            if own_regime == regime:
                cells.append((name, put_array(blobs, units)))
        shard = ToDrawSpans(
            regime=regime,
            rows=scores.streams["test"][regime].moments,
            cells=cells,
            excluded=put_array(blobs, anchors.moments),
            step=ticks(exposure.step),
            routes=scores.routes,
            devices=scores.devices["test"],
            settings=exposure.study.sampling,
            seed=exposure.study.seed,
        )
        shards.append(shard)
    return Drawn.joined(exposure.run.map(DRAW_SPANS, shards))
