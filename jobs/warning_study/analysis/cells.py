"""Each cell's coverage and its enriched share, and the clips that the estimates leave out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.protocol.manifest import NATURAL_SETS, SETS
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.frame import Frame

ALL_CELLS_UP_TO = 4  # systems; with more, the patterns that never occur would swamp the table


@dataclass(frozen=True)
class Cell:
    set: str
    regime: str
    cell: str
    clips: int
    N_cell: int | None  # unknown where the manifest has no clip of the cell
    N_covered_cell: float
    coverage: float | None
    judged: int
    warranted_share: float | None


def cells_of(clips: Clips, frames: Mapping[str, Frame], systems: Sequence[str]) -> list[Cell]:
    """The manifest's cells, and those of the frame that got no clip."""
    sizes = range(1, len(systems) + 1) if len(systems) <= ALL_CELLS_UP_TO else ()
    patterns = ["+".join(members) for size in sizes for members in combinations(systems, size)]
    places: dict[tuple[str, str, str], list[int]] = {}
    for place, clip in enumerate(clips.rows):
        places.setdefault((clip.set, clip.regime, clip.cell), []).append(place)
    for regime, frame in frames.items():
        drawn = [set(cell.split("+")) for name, at, cell in places if (name, at) == ("S1", regime)]
        places |= {
            ("S1", regime, cell): []
            for cell in (*patterns, *frame.cells)
            if set(cell.split("+")) not in drawn
        }
        if not any(key[:2] == ("S2", regime) for key in places):
            places["S2", regime, "silent"] = []

    def order(key: tuple[str, str, str]) -> tuple[object, ...]:
        return key[0], list(frames).index(key[1]), key[2].count("+"), key[2]

    def is_all_drawn_from(regime: str) -> bool:
        """Whether the cells with clips hold all of S1, so that exclusion has emptied any other."""
        firsts = [clips.rows[own[0]] for key, own in places.items() if own and key[:2] == ("S1", regime)]
        return bool(firsts) and firsts[0].N_set == sum(clip.N_cell or 0 for clip in firsts)

    cells = []
    for name, regime, cell in sorted(places, key=order):
        members = places[name, regime, cell]
        answers = clips.labels.warranted[members][clips.is_judged[members]]
        size, covered = None, 0.0
        if members:
            size, covered = clips.rows[members[0]].N_cell, clips.rows[members[0]].N_covered_cell or 0.0
        elif name == "S1" and (cell not in frames[regime].cells or is_all_drawn_from(regime)):
            size = 0
        coverage = None if size == 0 or name not in NATURAL_SETS else covered / (size or 1)
        share = float(answers.mean()) if len(answers) else None
        cells.append(Cell(name, regime, cell, len(members), size, covered, coverage, len(answers), share))
    return cells


def set_coverage(clips: Clips, cells: Sequence[Cell], regimes: Sequence[str]) -> dict[tuple[str, str], float]:
    """By set and regime, the share of the units that had a chance of being drawn."""
    declared = {(clip.set, clip.regime): clip.N_set for clip in clips.rows}
    coverage = {}
    for name in NATURAL_SETS:
        covered, sizes = [], []
        for regime in regimes:
            own = [cell for cell in cells if (cell.set, cell.regime) == (name, regime)]
            covered.append(sum(cell.N_covered_cell for cell in own))
            sizes.append(declared.get((name, regime)) or sum(cell.N_cell or 0 for cell in own))
            coverage[name, regime] = covered[-1] / (sizes[-1] or 1)
        # A regime with no clip has an unknown size, so nothing above 0 can be promised for the pool.
        coverage[name, POOLED] = sum(covered) / sum(sizes) if all(sizes) else 0.0
    return coverage


def label_counts(clips: Clips, regimes: Sequence[str]) -> list[dict[str, object]]:
    labels = clips.labels
    kinds = {
        "clips": np.ones(len(clips.rows), dtype=bool),
        "calibration": clips.calibration,
        "warranted_unsure_or_unlabelled": ~clips.is_judged,
        "event_unsure_or_unlabelled": np.isnan(labels.event),
        "events_with_onset": clips.is_event,
        "events_without_onset": (labels.event == 1) & ~clips.is_event,
        "censored_onsets": clips.is_event & labels.censored,
    }
    return [
        {"set": name, "regime": regime} | {kind: int((rows & flags).sum()) for kind, flags in kinds.items()}
        for name in SETS
        for regime in regimes
        if (rows := clips.in_sets(name) & clips.in_regime(regime)).any()
    ]
