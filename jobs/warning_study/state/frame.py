"""The frame of a state validation: its rows, sorted into cells and strata."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from jobs.formats.tables import Table
from jobs.stats.arrays import Integers
from jobs.warning_study.protocol import columns
from jobs.warning_study.protocol.state_settings import State
from jobs.warning_study.protocol.study import SPLITS
from jobs.warning_study.sampling.drawing import Fleet
from jobs.warning_study.streams.scores import MAX_REGIMES, devices_of_routes, in_order, timeline_of
from jobs.warning_study.streams.timeline import Moments
from services.errors import InputError

COLUMNS = ("device", "route", "t", "regime", "state")


@dataclass(frozen=True)
class Stratum:
    cell: str
    regime: str
    half: str  # empty where the cell is not halved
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

    @classmethod
    def read(cls, table: Table, settings: State, declared_regimes: list[str]) -> Self:
        table.require(*COLUMNS)
        for setting, names in (("cell_columns", settings.cell_columns), ("halves", settings.halves)):
            for name in (each for each in names if not table.has(each)):
                raise InputError(
                    f"{table.where}: there is no column {name!r}. Add it, or set state.{setting}."
                )
        columns.require_rows(table)
        regimes, regime_codes = columns.coded_regimes(table, declared_regimes)
        if len(regimes) > MAX_REGIMES:
            raise InputError(f"{table.where}: {len(regimes):,} regimes is over the limit of {MAX_REGIMES}.")
        routes, moments = timeline_of(table)
        is_used = np.ones(len(table), dtype=bool)
        if table.has("split"):
            is_used = (columns.choice(table, "split", SPLITS, {"validation": "val"}) == "val").to_numpy()
        [owners] = devices_of_routes(table, len(routes), moments, [np.flatnonzero(is_used)])

        states = columns.choice(table, "state", settings.states)
        parts = [states, *(table.text(name, optional=True).fill_null("") for name in settings.cell_columns)]
        joined = pl.select(pl.concat_str([pl.lit(part) for part in parts], separator="|")).to_series()
        spellings = {cell.casefold(): cell for cell in settings.allocation}
        cells, cell_codes = columns.coded(
            joined.replace({each: spellings.get(each.casefold(), each) for each in joined.unique()})
        )
        is_in_cell = is_used & np.isin(cells, list(settings.allocation))[cell_codes]
        halves, half_codes = _halves(table, settings, is_in_cell & ~states.is_in(settings.invalid).to_numpy())

        strata = []
        for regime_code, regime in enumerate(regimes):
            rows = in_order(table, np.flatnonzero(is_used & (regime_codes == regime_code)), moments)
            for cell_code, cell in enumerate(cells):
                own = rows[cell_codes[rows] == cell_code] if cell in settings.allocation else rows[:0]
                for half in np.unique(half_codes[own]):
                    strata.append(Stratum(cell, regime, halves[half], moments[own[half_codes[own] == half]]))
        stray = np.bincount(cell_codes[is_used & ~is_in_cell], minlength=len(cells)).tolist()
        in_no_cell = {cell: rows for cell, rows in zip(cells, stray, strict=True) if rows}
        sizes = dict(
            zip(regimes, np.bincount(regime_codes[is_used], minlength=len(regimes)).tolist(), strict=True)
        )
        return cls(Fleet.of(routes, owners), sizes, strata, in_no_cell, int((~is_used).sum()))


def _halves(table: Table, settings: State, is_halved: np.ndarray) -> tuple[list[str], Integers]:
    """The halves' names, and each row's. The last name, which is empty, is for rows that are not halved."""
    names, codes = [""], np.zeros(len(table), dtype=int)
    for column, limit in sorted(settings.halves.items()):
        values = table.numbers(column, optional=True).to_numpy()
        table.refuse(
            np.isnan(values) & is_halved, column, "is missing, and this row's stratum depends on it."
        )
        codes = 2 * codes + (np.abs(values) > limit)
        names = [f"{name} |{column}|{sign}{limit:g}".strip() for name in names for sign in ("<=", ">")]
    return [*names, ""], np.where(is_halved, codes, len(names))
