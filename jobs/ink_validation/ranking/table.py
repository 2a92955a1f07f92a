"""Reads a ranking's table, which has a row for each model on each segment. Its paths are relative to it."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from jobs.formats.tables import Table, read_table
from jobs.ink_validation.inputs import declarations
from jobs.ink_validation.inputs.options import MAX_NAME_LENGTH, check_text
from jobs.ink_validation.ranking.columns import OFFSET_X, OFFSET_Y, REQUIRED, SCALE, Columns, sort_columns
from jobs.ink_validation.ranking.spec import MAX_MAPS, MAX_MODELS, MAX_SEGMENTS, POOLED
from jobs.ink_validation.spec import TRAINING_MASK, VALIDATION_MASK
from services.errors import InputError, Problems


@dataclass(frozen=True)
class Row:
    place: str  # in the table, for messages
    segment: str
    model: str
    prediction: Path | None  # None says that the model lacks the segment
    labels: Path | None
    mask: Path | None
    training_mask: Path | None
    controls: dict[str, Path]
    scale: float | None
    offset: declarations.Offset | None


def read_rows(path: Path) -> tuple[list[Row], list[str]]:
    """The rows in the order of their segments and models, and the columns that are not read."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    table = read_table(path, str(path), expected=REQUIRED)
    columns = sort_columns(table)
    if not 0 < len(table) <= MAX_MAPS:
        raise InputError(f"{path}: has {len(table):,} rows. Give from 1 to {MAX_MAPS:,}.")

    rows = _rows_of(table, columns, path.parent)
    _check_names(rows, "segment", MAX_SEGMENTS, table.where)
    _check_names(rows, "model", MAX_MODELS, table.where)
    _check_rows(rows)
    maps = sum(1 + len(row.controls) for row in rows)
    if maps > MAX_MAPS:
        raise InputError(f"{path}: names {maps:,} predictions and controls, and the limit is {MAX_MAPS:,}.")
    return sorted(rows, key=lambda row: (row.segment, row.model)), sorted(columns.ignored)


def _rows_of(table: Table, columns: Columns, folder: Path) -> list[Row]:
    def paths(column: str | None) -> list[Path | None]:
        if column is None:
            return [None] * len(table)
        return [_path(cell, folder) for cell in table.text(column, optional=True)]

    segments = _names(table, "segment")
    models = _names(table, "model")
    predictions = paths("prediction")
    labels = paths("labels")
    masks = paths(columns.optional.get(VALIDATION_MASK))
    training_masks = paths(columns.optional.get(TRAINING_MASK))
    controls = {name: paths(column) for name, column in sorted(columns.controls.items())}
    scales = _numbers(table, columns, SCALE)
    offsets = zip(_numbers(table, columns, OFFSET_Y), _numbers(table, columns, OFFSET_X), strict=True)

    rows = []
    for index, (down, across) in enumerate(offsets):
        own_controls = {}
        for name, cells in controls.items():
            if cell := cells[index]:
                own_controls[name] = cell
        has_offset = down is not None or across is not None
        rows.append(
            Row(
                place=table.place(index),
                segment=segments[index],
                model=models[index],
                prediction=predictions[index],
                labels=labels[index],
                mask=masks[index],
                training_mask=training_masks[index],
                controls=own_controls,
                scale=scales[index],
                offset=(down or 0.0, across or 0.0) if has_offset else None,
            )
        )
    return rows


def _names(table: Table, column: str) -> list[str]:
    """Names that look the same are the same, though one was pasted with a no-break space."""
    names = table.cluster_ids(column) if column == "segment" else table.text(column)
    return [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in names]


def _path(cell: str | None, folder: Path) -> Path | None:
    if cell is None:
        return None
    if "\0" in cell:
        raise InputError(f"The table names the file {cell[:80]!r}, which holds a NUL character.")
    if cell.startswith("~/"):
        return Path(cell).expanduser()
    return folder / cell.replace("\\", "/")  # a table that was typed on Windows


def _numbers(table: Table, columns: Columns, name: str) -> list[float | None]:
    column = columns.optional.get(name)
    if column is None:
        return [None] * len(table)
    numbers: list[float | None] = table.numbers(column, optional=True).to_list()
    is_allowed = declarations.is_scale if name == SCALE else declarations.is_offset
    advice = declarations.SCALE_ADVICE if name == SCALE else "Give it in the labels' pixels."
    for index, number in enumerate(numbers):
        if number is not None and not is_allowed(number):
            raise InputError(f"{table.place(index)}, column {column}: {number:g} is out of range. {advice}")
    return numbers


def _check_names(rows: list[Row], column: str, limit: int, where: str) -> None:
    """Two spellings of one name would make two models, each of which lacks the other's segments."""
    spellings: dict[str, str] = {}
    for row in rows:
        name = getattr(row, column)
        place = f"{row.place}, column {column}"
        check_text(place, name, MAX_NAME_LENGTH)
        first = spellings.setdefault(name.casefold(), name)
        if first != name:
            raise InputError(
                f"{place}: {name!r} differs from {first!r} only in letter case. Spell them alike."
            )
    if len(spellings) > limit:
        raise InputError(f"{where}: has {len(spellings):,} {column}s, and the limit is {limit}.")


def _check_rows(rows: list[Row]) -> None:
    problems = Problems()
    seen: dict[tuple[str, str], Row] = {}
    for row in rows:
        with problems.collect():
            if row.segment.casefold() == POOLED:
                raise InputError(f"{row.place}: {POOLED!r} is the name of all segments together. Rename it.")
            if seen.setdefault((row.segment, row.model), row) is not row:
                raise InputError(
                    f"{row.place}: the model {row.model!r} has a row for the segment {row.segment!r} "
                    "already. Remove one, or give each checkpoint its own name."
                )
            if row.prediction and not row.labels:
                raise InputError(
                    f"{row.place}, column labels: the cell is empty. Name the file in every row."
                )
            if row.controls and not row.prediction:
                raise InputError(f"{row.place}: has a control, and no prediction to compare it with.")
    problems.raise_any()
