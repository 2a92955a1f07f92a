"""Columns that several of a study's tables have."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from jobs.formats.tables import Table, read_table
from jobs.runtime import Inputs
from jobs.stats.arrays import Floats, Integers
from services.errors import InputError

MAX_SECONDS = 1e10
MAX_SMALL_TABLE_BYTES = 256 << 20
TABLE_FORMAT = 1


def small_table(inputs: Inputs, name: str, columns: Sequence[str]) -> Table:
    table = read_table(inputs.read(name, MAX_SMALL_TABLE_BYTES), inputs.where(name), columns)
    table.require(*columns)
    return table


def require_known_format(table: Table) -> None:
    if table.has("format"):
        is_newer = table.numbers("format", optional=True) > TABLE_FORMAT
        table.refuse(is_newer, "format", "is a later release's format. Upgrade holdout-jobs.")


def recorded(table: Table, name: str) -> str | None:
    """What one of these jobs wrote in every row. A table that was made elsewhere has nothing there."""
    values = table.text(name, optional=True).drop_nulls().to_list() if table.has(name) else []
    return values[0] if values else None


def choice(table: Table, name: str, known: Sequence[str], aliases: Mapping[str, str] = {}) -> pl.Series:
    """A column of categories, spelled as in `known` whatever their letter case."""
    text = table.text(name)
    spellings = {each.casefold(): each for each in known} | dict(aliases)
    found = {each: spellings.get(each.casefold()) for each in text.unique()}
    if all(written == meant for written, meant in found.items()):
        return text
    spelled = text.replace_strict(found, return_dtype=pl.String)
    table.refuse(spelled.is_null(), name, f"is not one of {', '.join(known)}.")
    return spelled


def coded(text: pl.Series) -> tuple[list[str], Integers]:
    """The distinct values in order, and each row's place among them."""
    names = sorted(text.unique())
    return names, text.cast(pl.Enum(names)).to_physical().to_numpy()


def coded_regimes(table: Table, declared: Sequence[str]) -> tuple[list[str], Integers]:
    names, codes = coded(choice(table, "regime", declared) if declared else table.text("regime"))
    folded = [name.casefold() for name in names]
    for code, name in enumerate(folded):
        if name == "pooled":
            table.refuse(codes == code, "regime", "is what the results call all regimes. Rename it.")
        if name in folded[:code]:
            rare, usual = sorted((code, folded.index(name)), key=lambda each: (codes == each).sum())
            complaint = f"is also spelled {names[usual]!r}. List `regimes` in study.toml."
            table.refuse(codes == rare, "regime", complaint)
    return names, codes


def seconds(table: Table, name: str = "t") -> Floats:
    times = table.numbers(name).to_numpy()
    table.refuse(np.abs(times) > MAX_SECONDS, name, f"is beyond {MAX_SECONDS:g}. Give times in seconds.")
    return times


def require_rows(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.where}: the table has a header and no rows.")
