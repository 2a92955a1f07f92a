"""The frame of a state validation: its rows, sorted into cells and strata."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import polars as pl

from jobs.formats.tables import Table
from jobs.stats.arrays import Flags, Integers
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.sampling.drawing import Fleet
from jobs.warning_study.streams.rows import (
    devices_of_routes,
    in_order,
    in_test_split,
    regimes_of,
    timeline_of,
)
from jobs.warning_study.streams.timeline import Moments, usual_gap
from services.errors import InputError

COLUMNS = ("device", "route", "t", "regime", "state")


@dataclass(frozen=True)
class Stratum:
    cell: str
    regime: str
    half: str  # such as `|ear_conf_asym|>0.3`; empty where the cell is not halved
    units: Moments

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.cell, self.regime, self.half)))


@dataclass(frozen=True)
class Frame:
    fleet: Fleet
    regimes: dict[str, int]  # each one's rows, with those in no cell
    strata: list[Stratum]
    in_no_cell: dict[str, int]  # rows, by what their cell would be called
    in_test_split: int
    usual_gap: float | None  # the median seconds from one row of a route to the next

    @classmethod
    def read(cls, table: Table, settings: State, declared_regimes: list[str]) -> Self:
        _require_columns(table, settings)
        regimes, regime_codes = regimes_of(table, declared_regimes)
        routes, moments = timeline_of(table)
        is_used = np.ones(len(table), dtype=bool)
        if table.has("split"):
            is_used = ~in_test_split(table)
        [owners] = devices_of_routes(table, len(routes), moments, [np.flatnonzero(is_used)])

        states = columns.choice(table, "state", settings.states)
        cells, cell_codes = _cells(table, states, settings)
        is_allocated = np.isin(cells, list(settings.allocation))
        is_in_cell = is_used & is_allocated[cell_codes]
        is_valid = ~states.is_in(settings.invalid).to_numpy()
        halves, half_codes = _halves(table, settings, is_halved=is_in_cell & is_valid)

        strata = []
        regime_sizes = {}
        for regime_code, regime in enumerate(regimes):
            is_in_regime = is_used & (regime_codes == regime_code)
            of_regime = in_order(table, np.flatnonzero(is_in_regime), moments)
            regime_sizes[regime] = len(of_regime)
            for cell_code in np.flatnonzero(is_allocated):
                of_cell = of_regime[cell_codes[of_regime] == cell_code]
                for half_code in np.unique(half_codes[of_cell]):
                    of_half = of_cell[half_codes[of_cell] == half_code]
                    strata.append(Stratum(cells[cell_code], regime, halves[half_code], moments[of_half]))

        in_no_cell = {}
        stray_codes, counts = np.unique(cell_codes[is_used & ~is_in_cell], return_counts=True)
        for cell_code, rows in zip(stray_codes, counts, strict=True):
            in_no_cell[cells[cell_code]] = int(rows)
        return cls(
            fleet=Fleet.of(routes, owners),
            regimes=regime_sizes,
            strata=strata,
            in_no_cell=in_no_cell,
            in_test_split=int(np.sum(~is_used)),
            usual_gap=usual_gap(np.unique(moments[is_used])),
        )


def _require_columns(table: Table, settings: State) -> None:
    table.require(*COLUMNS)
    named_by = {"cell_columns": settings.cell_columns, "halves": settings.halves}
    for setting, names in named_by.items():
        for name in names:
            if not table.has(name):
                raise InputError(
                    f"{table.where}: there is no column {name!r}. Add it, or set state.{setting}."
                )
    columns.require_rows(table)


def _cells(table: Table, states: pl.Series, settings: State) -> tuple[list[str], Integers]:
    """The cells' names, spelled as in the allocation where it has them, and each row's place among them."""
    names = states
    for column in settings.cell_columns:
        names = names + "|" + table.text(column, optional=True).fill_null("")

    allocated = {cell.casefold(): cell for cell in settings.allocation}
    spellings = {}
    for name in names.unique():
        spellings[name] = allocated.get(name.casefold(), name)
    return columns.coded(names.replace(spellings))


def _halves(table: Table, settings: State, is_halved: Flags) -> tuple[list[str], Integers]:
    """The halves' names, and each row's place among them. Each further column splits every half again.

    The last name is empty, and is for the rows that are not halved.
    """
    names = [""]
    codes = np.zeros(len(table), dtype=int)
    for column, limit in sorted(settings.halves.items()):
        values = table.numbers(column, optional=True).to_numpy()
        is_lacking = np.isnan(values) & is_halved
        table.refuse(is_lacking, column, "is missing, and this row's stratum depends on it.")
        is_upper = np.abs(values) > limit
        codes = 2 * codes + is_upper

        split = []
        for name, sign in product(names, ["<=", ">"]):
            split.append(f"{name} |{column}|{sign}{limit:g}".strip())
        names = split
    return [*names, ""], np.where(is_halved, codes, len(names))
