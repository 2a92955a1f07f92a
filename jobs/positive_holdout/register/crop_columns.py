"""Finds each selected crop's value in a column of the `--select` table, the imported one or the manifest."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from jobs.formats import tables
from jobs.formats.columns import COLUMNS, Cell, cells_of, read_columns
from jobs.formats.documents import nearest
from jobs.formats.snapshot import MANIFEST, Record, Snapshot, name_key
from jobs.formats.tables.header import places_of
from jobs.notes import Note
from services.errors import InputError

if TYPE_CHECKING:
    from jobs.formats.tables import Table

COLUMNS_NAMED = 30
_NOT_COLUMNS = {"image", "mask", "image_sha256", "mask_sha256"}  # of the manifest

Cells = dict[str, Cell]  # by crop


@dataclass(frozen=True)
class Found:
    where: str
    name: str  # as that source spells it
    cells: Cells


@dataclass(frozen=True)
class CropTables:
    snapshot: Snapshot
    selected: Sequence[Record]
    selection: Path | None

    def has(self, name: str) -> bool:
        return any(self._find(name))

    def column(self, name: str, flag: str) -> tuple[str, Cells]:
        """The column's own spelling, and each selected crop's cell."""
        sources = list(self._find(name))
        if not sources:
            raise InputError(f"{flag}: the crops have no column {name!r}.{self._hint(name)}")
        filled = [source for source in sources if set(source.cells.values()) != {None}]
        if not filled:
            raise InputError(f"{flag}: in {sources[0].where}, no selected crop has a value for it.")

        first, *others = filled
        for other in others:
            for crop, cell in first.cells.items():
                if cell != other.cells[crop]:
                    raise InputError(
                        f"{flag}: for {crop}, {first.where} has {cell!r} and {other.where} has "
                        f"{other.cells[crop]!r}. Give the column that you mean another name."
                    )
        return first.name, first.cells

    def cautions(self, sliced: Collection[str]) -> list[Note]:
        """What the crops' tables, or a column that was sliced by, may not mean as they were read."""
        if self._table is None and not sliced and not self.snapshot.has(COLUMNS):
            return []  # with no import of polars
        import polars as pl

        from jobs.formats.tables import doubts

        notes = [] if self._table is None else doubts.of_sheet(self._table)
        groups = {name_key(record.spatial_group): record.spatial_group for record in self.selected}
        notes += doubts.of_ids(self.snapshot.where(MANIFEST), "spatial_group", groups.values())
        for name in sliced:
            for found in islice(self._find(name), 1):
                numbers = [cell for cell in found.cells.values() if isinstance(cell, float)]
                column = pl.Series(found.name, numbers, dtype=pl.Float64)
                notes += doubts.of_measurements(found.where, column, optional=True)
        return notes

    def _find(self, name: str) -> Iterator[Found]:
        table = self._table
        if table is not None and table.has(name):
            yield Found(table.where, table.find(name), self._selected_cells(table, name))
        for file, columns in self._of_snapshot.items():
            names = list(columns)
            for place in places_of(name, names):
                stored = columns[names[place]]
                cells = {record.id: stored.get(record.id) for record in self.selected}
                yield Found(self.snapshot.where(file), names[place], cells)

    @cached_property
    def _table(self) -> "Table | None":
        if self.selection is None:
            return None
        return tables.read_table(self.selection, str(self.selection), expected=["id"])

    def _selected_cells(self, table: "Table", name: str) -> Cells:
        exact_ids = {record.id for record in self.selected}
        by_key = {name_key(crop): crop for crop in exact_ids}
        cells: Cells = {}
        for row, (typed, cell) in enumerate(zip(table.text("id"), cells_of(table, name), strict=True)):
            crop = typed if typed in exact_ids else by_key[name_key(typed)]
            if cells.setdefault(crop, cell) != cell:
                raise InputError(f"{table.place(row)}: gives {crop} a second {name}. Keep one row for it.")
        return cells

    @cached_property
    def _of_snapshot(self) -> dict[str, dict[str, Cells]]:
        """By file, and then by column."""
        of_manifest: dict[str, Cells] = {}
        for record in self.selected:
            for field, value in record:
                is_plain = isinstance(value, str | int | float)
                if field not in _NOT_COLUMNS and (is_plain or field == "capture_date"):
                    of_manifest.setdefault(field, {})[record.id] = _cell(value)
        return {COLUMNS: read_columns(self.snapshot), MANIFEST: of_manifest}

    def _hint(self, name: str) -> str:
        names = [] if self._table is None else list(self._table.columns)
        for columns in self._of_snapshot.values():
            names += columns
        names = list(dict.fromkeys(filter(None, names)))
        listed = ", ".join(names[:COLUMNS_NAMED])
        advice = f" They have {listed}. To add one, give --select a table with `id` and that column."
        return nearest(name, names) or advice


def _cell(value: str | float | None) -> Cell:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value.strip() or None
    return None if value is None else float(value)
