"""Calibrates the sample's own weights, and refuses totals that it cannot meet."""

from collections.abc import Sequence

import numpy as np

from jobs.bootstrap import wordings
from jobs.bootstrap.survey.options import KnownTotal
from jobs.bootstrap.survey.poststrata import Poststrata
from jobs.formats.tables import Table
from jobs.notes import Note
from jobs.stats import Sample
from jobs.stats.arrays import Floats, Integers
from jobs.stats.calibration import Calibration
from jobs.stats.exact import exact_sum, group_sums
from services.errors import InputError

MAX_VALUES = 50_000_000  # cells × variables
LARGE_CHANGE = 4  # a weight that grows or shrinks by more than this, against the others, is pointed out
OTHER_SCALE = 2  # and so are weights that all do


def calibration_of(
    in_cells: Sample,
    row_of_cell: Integers,
    poststrata: Poststrata | None,
    known: Sequence[KnownTotal],
    values: Floats,
) -> Calibration:
    """`values` has a row for each known total, and a column for each row of the table."""
    cells = len(row_of_cell)
    if cells * len(known) > MAX_VALUES:
        raise InputError(
            f"--calibrate: {len(known)} totals of {cells:,} rows pass the limit of {MAX_VALUES:,}."
        )
    return Calibration(
        weights=group_sums(in_cells.weights, in_cells.clusters, cells, len(in_cells.weights)),
        poststrata=poststrata.of_rows[row_of_cell] if poststrata else np.zeros(0, dtype=np.intp),
        counts=poststrata.counts if poststrata else np.zeros(0),
        variables=values[:, row_of_cell],
        totals=np.array([each.total for each in known], dtype=float),
    )


def calibrated_weights(table: Table, in_cells: Sample, calibration: Calibration) -> tuple[Floats, list[Note]]:
    """Each row's final weight, and what is odd about the adjustment."""
    each_once = np.ones((1, len(calibration.weights)))
    adjustments = calibration.adjustments(each_once)[0, in_cells.clusters]
    if np.isnan(adjustments).any():
        raise InputError(
            "--calibrate: in this sample, one variable is 0 everywhere or follows from the others, so their "
            "totals cannot all be set. Leave it out. With --poststratify, leave out 1=N too."
        )
    is_not_positive = in_cells.used & (adjustments <= 0)
    if is_not_positive.any():
        raise InputError(
            f"{table.place(int(is_not_positive.argmax()))}: --calibrate would give this row a weight of 0 or "
            f"less ({np.count_nonzero(is_not_positive):,} rows in all), since the totals lie far from the "
            "sample's. Check that each is a total and not a mean, in its column's unit. Or give fewer."
        )
    weights = np.where(in_cells.used, in_cells.weights * adjustments, 0.0)
    return weights, _notes(in_cells, weights, adjustments[in_cells.used])


def _notes(in_cells: Sample, weights: Floats, adjustments: Floats) -> list[Note]:
    before = exact_sum(in_cells.weights)
    after = exact_sum(weights)
    notes = []
    is_weighted = bool((in_cells.weights != 1).any())
    # Counts that are really shares or thousands give the right means, and wrong totals.
    if after < len(adjustments) or (is_weighted and not 1 / OTHER_SCALE < after / before < OTHER_SCALE):
        notes.append(wordings.RESCALED_WEIGHTS(before=before, after=after))
    relative = adjustments / (after / before)
    lowest = float(relative.min())
    highest = float(relative.max())
    if highest > LARGE_CHANGE or lowest < 1 / LARGE_CHANGE:
        notes.append(wordings.LARGE_ADJUSTMENT(lowest=lowest, highest=highest))
    return notes
