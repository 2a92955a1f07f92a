"""Turns `--slice COLUMN` into slices: a crop's value decides its slice, and many numbers become ranges."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise

from jobs.formats.columns import Cell
from jobs.formats.snapshot import name_key
from jobs.positive_holdout.protocol.slices import MAX_COLUMNS, MAX_VALUES, Slice
from jobs.positive_holdout.register.crop_columns import CropTables
from services.errors import InputError, Problems

MAX_NUMBERS_KEPT_APART = 12  # months, but not measurements
MAX_VALUE_LENGTH = 500


def slices_of(flags: Sequence[str], tables: CropTables) -> dict[str, list[Slice]]:
    """A flag is `COLUMN`, or `COLUMN=CUT,CUT,…`."""
    if len(flags) > MAX_COLUMNS:
        raise InputError(f"--slice: {len(flags)} columns are over the limit of {MAX_COLUMNS}.")
    problems = Problems()
    by_column: dict[str, list[Slice]] = {}
    for flag in flags:
        with problems.collect():
            where = f"--slice {flag}"
            name, cuts = flag, None
            if "=" in flag and not tables.has(flag):
                name, _, cuts = flag.rpartition("=")
            column, cells = tables.column(name, where)
            if column in by_column:
                raise InputError(f"{where}: the column {column!r} is given twice.")
            by_column[column] = _slices(cells, cuts, where)
    problems.raise_any()
    return by_column


def _slices(cells: Mapping[str, Cell], cuts: str | None, where: str) -> list[Slice]:
    filled = {crop: cell for crop, cell in cells.items() if cell is not None}
    numbers = {crop: cell for crop, cell in filled.items() if isinstance(cell, float)}
    are_numbers = len(numbers) == len(filled)

    if cuts is not None:
        if not are_numbers:
            raise InputError(f"{where}: not every value is a number, so it cannot be cut. Leave out ={cuts}.")
        slices = _by_range(numbers, _parse_cuts(cuts, where))
    elif are_numbers and len(set(numbers.values())) > MAX_NUMBERS_KEPT_APART:
        slices = _by_range(numbers, _quartiles(list(numbers.values())))
    else:
        slices = _by_value(filled, where)

    without_value = [crop for crop in cells if crop not in filled]
    if without_value:
        slices.append(Slice(value=None, ids=without_value))
    return slices


def _by_value(cells: Mapping[str, str | float], where: str) -> list[Slice]:
    """Numbers come first, in rising order. Letter case does not make two values differ."""
    members: dict[tuple[float, str], list[str]] = {}
    for crop, cell in cells.items():
        order = cell if isinstance(cell, float) else math.inf
        members.setdefault((order, name_key(_shown(cell))), []).append(crop)
    if len(members) > MAX_VALUES:
        example = next(cell for cell in cells.values() if isinstance(cell, str))
        raise InputError(
            f"{where}: has {len(members):,} values, such as {example[:40]!r}, and the limit is {MAX_VALUES}. "
            "Give --select a table with a coarser column. Only a column of nothing but numbers is cut up."
        )

    slices = []
    for key in sorted(members):
        ids = members[key]
        first_spelling = _shown(cells[ids[0]])
        if len(first_spelling) > MAX_VALUE_LENGTH:
            raise InputError(f"{where}: the value of {ids[0]} has over {MAX_VALUE_LENGTH} characters.")
        slices.append(Slice(value=first_spelling, ids=ids))
    return slices


def _by_range(numbers: Mapping[str, float], cuts: Sequence[float]) -> list[Slice]:
    """A number that equals a cut lies above it. A range with no crop is left out."""
    shown = [_shown(cut) for cut in cuts]
    names = [f"under {shown[0]}"]
    names += [f"{low} to under {high}" for low, high in pairwise(shown)]
    names.append(f"{shown[-1]} or more")

    members: dict[int, list[str]] = {}
    for crop, number in numbers.items():
        members.setdefault(bisect_right(cuts, number), []).append(crop)
    return [Slice(value=names[index], ids=members[index]) for index in sorted(members)]


def _quartiles(numbers: Sequence[float]) -> list[float]:
    """Cuts that leave about a quarter of the crops in each range. Equal numbers stay together."""
    in_order = sorted(numbers)
    # A cut at the lowest number would split nothing off, as where most crops have a cloud cover of 0.
    second_lowest = in_order[bisect_right(in_order, in_order[0])]
    cuts = set()
    for quarter in (1, 2, 3):
        quartile = in_order[quarter * len(in_order) // 4]
        cuts.add(max(quartile, second_lowest))
    return sorted(cuts)


def _parse_cuts(text: str, where: str) -> list[float]:
    advice = f"{where}: give up to {MAX_VALUES - 1} rising numbers with commas between, such as =0.1,0.5."
    try:
        cuts = [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(advice) from None
    is_rising = all(low < high for low, high in pairwise([-math.inf, *cuts, math.inf]))
    if not is_rising or len(cuts) >= MAX_VALUES:
        raise InputError(advice)
    return cuts


def _shown(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    return repr(cell + 0.0).removesuffix(".0")  # adding zero turns −0.0 into 0.0
