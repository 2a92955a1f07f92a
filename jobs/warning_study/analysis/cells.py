"""Each cell's coverage and its share of warranted clips, and the counts of the clips' labels.

Coverage is the share of a cell's units that had a chance of being drawn.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from jobs.reports.sheet import Sheet
from jobs.warning_study.analysis.clips import Clips
from jobs.warning_study.protocol.clip import NATURAL_SETS, SETS
from jobs.warning_study.protocol.values import POOLED
from jobs.warning_study.streams.frame import Frame

ALL_CELLS_UP_TO = 4  # systems; with more, the patterns that never occur would swamp the table


@dataclass(frozen=True)
class Cell:
    set: str
    regime: str
    cell: str
    clips: int = 0
    N_cell: int | None = None  # unknown where the manifest has no clip of the cell
    N_covered_cell: float = 0.0
    judged: int = 0
    warranted_share: float | None = None

    @property
    def coverage(self) -> float | None:
        if self.N_cell == 0 or self.set not in NATURAL_SETS:
            return None
        return self.N_covered_cell / (self.N_cell or 1)


def cells_of(clips: Clips, frames: Mapping[str, Frame], systems: Sequence[str]) -> list[Cell]:
    """The manifest's cells, and those of the frame that got no clip."""
    drawn = _drawn_cells(clips)
    cells = list(drawn)
    for regime, frame in frames.items():
        own = [cell for cell in drawn if cell.regime == regime]
        cells += _undrawn_alert_cells(regime, own, clips, frame, systems)
        if not any(cell.set == "S2" for cell in own):
            cells.append(Cell("S2", regime, "silent"))

    regimes = list(frames)

    def order(cell: Cell) -> tuple[object, ...]:
        return cell.set, regimes.index(cell.regime), cell.cell.count("+"), cell.cell

    return sorted(cells, key=order)


def _drawn_cells(clips: Clips) -> list[Cell]:
    places = defaultdict(list)
    for place, clip in enumerate(clips.rows):
        places[clip.set, clip.regime, clip.cell].append(place)

    cells = []
    for members in places.values():
        first = clips.rows[members[0]]
        answers = clips.labels.warranted[members]
        answers = answers[~np.isnan(answers)]
        cell = Cell(
            set=first.set,
            regime=first.regime,
            cell=first.cell,
            clips=len(members),
            N_cell=first.N_cell,
            N_covered_cell=first.N_covered_cell or 0.0,
            judged=len(answers),
            warranted_share=float(answers.mean()) if len(answers) else None,
        )
        cells.append(cell)
    return cells


def _undrawn_alert_cells(
    regime: str,
    drawn: Sequence[Cell],
    clips: Clips,
    frame: Frame,
    systems: Sequence[str],
) -> list[Cell]:
    """The cells of S1 that have no clip in this regime. Their size is known only where it must be 0."""
    alert_cells = [cell for cell in drawn if cell.set == "S1"]
    drawn_members = [set(cell.cell.split("+")) for cell in alert_cells]

    # If the cells with clips hold all of S1, then exclusion has emptied every other cell.
    drawn_units = sum(cell.N_cell or 0 for cell in alert_cells)
    declared = [clip.N_set for clip in clips.rows if (clip.set, clip.regime) == ("S1", regime)]
    are_others_empty = declared[:1] == [drawn_units]

    cells = []
    for name in {*_all_patterns(systems), *frame.cells}:
        if set(name.split("+")) in drawn_members:
            continue
        is_empty = are_others_empty or name not in frame.cells
        cells.append(Cell("S1", regime, name, N_cell=0 if is_empty else None))
    return cells


def _all_patterns(systems: Sequence[str]) -> list[str]:
    if len(systems) > ALL_CELLS_UP_TO:
        return []
    patterns = []
    for size in range(1, len(systems) + 1):
        for members in combinations(systems, size):
            patterns.append("+".join(members))
    return patterns


def set_coverage(clips: Clips, cells: Sequence[Cell], regimes: Sequence[str]) -> dict[tuple[str, str], float]:
    """By set and regime, the share of the units that had a chance of being drawn."""
    declared = {(clip.set, clip.regime): clip.N_set for clip in clips.rows}
    coverage = {}
    for name in NATURAL_SETS:
        all_covered = []
        all_sizes = []
        for regime in regimes:
            own = [cell for cell in cells if cell.set == name and cell.regime == regime]
            covered = sum(cell.N_covered_cell for cell in own)
            size_of_cells = sum(cell.N_cell or 0 for cell in own)
            size = declared.get((name, regime)) or size_of_cells
            coverage[name, regime] = covered / (size or 1)
            all_covered.append(covered)
            all_sizes.append(size)

        if all(all_sizes):
            coverage[name, POOLED] = sum(all_covered) / sum(all_sizes)
        else:  # a regime with no clip has an unknown size, so nothing above 0 can be promised for the pool
            coverage[name, POOLED] = 0.0
    return coverage


def label_counts(clips: Clips, regimes: Sequence[str]) -> Sheet:
    """By set and regime, how many clips the estimates use and how many they leave out."""
    labels = clips.labels
    kinds = {
        "clips": clips.in_regime(POOLED),
        "calibration": clips.calibration,
        "warranted_unsure_or_unlabelled": ~clips.is_judged,
        "event_unsure_or_unlabelled": np.isnan(labels.event),
        "events_with_onset": clips.is_event,
        "events_without_onset": (labels.event == 1) & ~clips.is_event,
        "censored_onsets": clips.is_event & labels.censored,
    }
    if clips.has_spans:
        kinds["events_begun_in_span"] = clips.is_counted_event
    rows = []
    for name, regime in product(SETS, regimes):
        is_own = clips.in_sets(name) & clips.in_regime(regime)
        if not is_own.any():
            continue
        row: dict[str, object] = {"set": name, "regime": regime}
        for kind, flags in kinds.items():
            row[kind] = int(flags[is_own].sum())
        rows.append(row)
    return Sheet.of(rows)
