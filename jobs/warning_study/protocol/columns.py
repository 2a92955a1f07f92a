"""Reading the columns that several of a study's tables have: categories, regimes, times and stamps."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from jobs.formats.tables import Table, read_table
from jobs.formats.tables.times import read_times
from jobs.runtime import Inputs
from jobs.stats.arrays import Floats, Integers
from jobs.warning_study.protocol.values import POOLED
from services.errors import InputError

MAX_SMALL_TABLE_BYTES = 256 << 20
TABLE_FORMAT = 1


def small_table(inputs: Inputs, name: str, columns: Sequence[str]) -> Table:
    """An input that a plan may read whole, and that must have these columns."""
    content = inputs.read(name, MAX_SMALL_TABLE_BYTES)
    table = read_table(content, inputs.where(name), columns)
    table.require(*columns)
    return table


def require_rows(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.where}: the table has a header and no rows.")


def require_known_format(table: Table) -> None:
    if table.has("format"):
        is_newer = table.numbers("format", optional=True) > TABLE_FORMAT
        table.refuse(is_newer, "format", "is a later release's format. Upgrade holdout-jobs.")


def stamped_value(table: Table, name: str) -> str | None:
    """The value of a column that is the same in every row, such as `registered_sha256`.

    `sample`, `state-sample` and `consensus` write such columns into manifest.csv and consensus.csv, so that
    the jobs which read those files can tell what has changed since. A table made elsewhere may lack them.
    """
    if not table.has(name):
        return None
    values = table.text(name, optional=True).drop_nulls()
    return str(values[0]) if len(values) else None


def choice(table: Table, name: str, known: Sequence[str], aliases: Mapping[str, str] = {}) -> pl.Series:
    """A column of categories, spelled as in `known` whatever their letter case."""
    spellings = {category.casefold(): category for category in known}
    spellings.update(aliases)

    text = table.text(name)
    meanings = {}
    for written in text.unique():
        meanings[written] = spellings.get(written.casefold())
    if list(meanings) == list(meanings.values()):  # a large table is not copied for nothing
        return text

    spelled = text.replace_strict(meanings, return_dtype=pl.String)
    table.refuse(spelled.is_null(), name, f"is not one of {', '.join(known)}.")
    return spelled


def coded(text: pl.Series) -> tuple[list[str], Integers]:
    """The distinct values in order, and each row's place among them."""
    names = sorted(text.unique())
    places = text.cast(pl.Enum(names)).to_physical()
    return names, places.to_numpy()


def coded_regimes(table: Table, declared: Sequence[str]) -> tuple[list[str], Integers]:
    """The regimes in order, and each row's place among them. With none declared, any name is one."""
    regimes = choice(table, "regime", declared) if declared else table.text("regime")
    names, codes = coded(regimes)

    first_spellings: dict[str, int] = {}
    for code, name in enumerate(names):
        if name.casefold() == POOLED:
            table.refuse(codes == code, "regime", "is what the results call all regimes. Rename it.")
        first = first_spellings.setdefault(name.casefold(), code)
        if first != code:
            rows = np.bincount(codes)
            rare, usual = sorted([code, first], key=rows.item)
            complaint = f"is also spelled {names[usual]!r}. List `regimes` in study.toml."
            table.refuse(codes == rare, "regime", complaint)
    return names, codes


def seconds(table: Table, name: str = "t") -> Floats:
    return read_times(table, name).to_numpy()
