"""Turns the table's rows into segments, and names each file as an input of the run."""

import filecmp
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from jobs.ink_validation.inputs.declarations import Declaration
from jobs.ink_validation.ranking.spec import Entry, Segment
from jobs.ink_validation.ranking.table import Row
from jobs.ink_validation.spec import LABELS, PREDICTION, TRAINING_MASK, VALIDATION_MASK, control_input
from services.errors import InputError, Problems
from services.names import file_name


@dataclass
class Layout:
    segments: dict[str, Segment] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)  # by input
    rows: dict[str, Row] = field(default_factory=dict)  # the one that names each input

    def add(self, name: str, path: Path, row: Row) -> str:
        self.paths[name] = path
        self.rows[name] = row
        return name

    def declaration_of(self, name: str, by_flags: Declaration | None) -> Declaration | None:
        """A row's own scale or offset wins over the flag's."""
        row = self.rows[name]
        declared = by_flags
        if row.scale is not None:
            declared = replace(declared or Declaration(), scale=row.scale)
        if row.offset is not None:
            declared = replace(declared or Declaration(), offset=row.offset)
        return declared


def lay_out(rows: list[Row]) -> Layout:
    """`rows` are in the order of their segments."""
    layout = Layout()
    problems = Problems()
    for name, group in groupby(rows, key=lambda row: row.segment):
        with problems.collect():
            layout.segments[name] = _segment(list(group), layout)
    problems.raise_any()
    return layout


def _segment(all_rows: list[Row], layout: Layout) -> Segment:
    rows = [row for row in all_rows if row.prediction]
    if not rows:
        lone = all_rows[0]
        raise InputError(f"{lone.place}: no model has a prediction for {lone.segment!r}. Remove its rows.")
    first = rows[0]
    for row in rows[1:]:
        _require_same("labels", row.labels, first.labels, row, first)
        _require_same("validation mask", row.mask, first.mask, row, first)

    segment = file_name(first.segment)
    assert first.labels
    labels = layout.add(f"{LABELS}/{segment}", first.labels, first)
    mask = first.mask and layout.add(f"{VALIDATION_MASK}/{segment}", first.mask, first)
    return Segment(labels=labels, mask=mask, entries={row.model: _entry(row, layout) for row in rows})


def _entry(row: Row, layout: Layout) -> Entry:
    own = f"{file_name(row.segment)}/{file_name(row.model)}"
    assert row.prediction
    prediction = layout.add(f"{PREDICTION}/{own}", row.prediction, row)
    controls = {}
    for control, path in row.controls.items():
        controls[control] = layout.add(f"{control_input(control)}/{own}", path, row)
    training_mask = row.training_mask and layout.add(f"{TRAINING_MASK}/{own}", row.training_mask, row)
    return Entry(prediction=prediction, controls=controls, training_mask=training_mask)


def _require_same(kind: str, own: Path | None, other: Path | None, row: Row, first: Row) -> None:
    if not _are_same(own, other):
        raise InputError(
            f"{row.place}: gives the {kind} of {row.segment!r} as {own or 'none'}, and the row of "
            f"{first.model!r} gives {other or 'none'}. Every model is scored on the same pixels, so give the "
            "same file in all the segment's rows."
        )


def _are_same(one: Path | None, other: Path | None) -> bool:
    """A copy of the file will do, as where each model's folder has one."""
    if one is None or other is None or one == other:
        return one == other
    try:
        return one.samefile(other) or filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False
