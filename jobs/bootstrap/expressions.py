"""Evaluating estimates' SQL over a table, one expression at a time, so that memory stays small."""

from functools import lru_cache

import numpy as np
import polars as pl

from jobs.bootstrap import wordings
from jobs.bootstrap.sql import Token, parse, texts_sought
from jobs.bootstrap.steps import Steps, step_name
from jobs.formats.documents import closest
from jobs.formats.tables import Table
from jobs.notes import Note
from jobs.stats.arrays import Flags, Floats
from jobs.stats.sample import MAX_MAGNITUDE
from services.errors import InputError

CELLS_KEPT = 20_000_000
ROWS_NAMED = 3
LIKE_A_NUMBER = r"^[-+$€£]?\s*[\d.,]+\s*%?$|(?i)^(true|false)$"
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LIKE_A_DATE = rf"(?i)^(\d{{1,4}}[./-]\d\d?[./-]\d|\d\d?:\d\d|(\d\d?[ ./-]*)?{MONTH}[ .,/-]+\d)"
SORTABLE_DATE = r"^\d{4}-\d\d-\d\d$|^(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d[\d:.+-]*Z?$"
UNSORTABLE = "cannot be put in order. Write dates as 2024-12-31, and times as 09:30."


class Expression:
    """`place` says where the SQL was written, such as `[recall], y`."""

    def __init__(self, sql: str, place: str, columns: "Columns") -> None:
        self.sql = sql
        self._place = f"{place} = {sql[:80]!r}"
        self._columns, self._table = columns, columns.table
        self._tokens = parse(sql, self._place, self._table.columns)
        self.columns = [token for token in self._tokens if token.kind == "column"]
        self._table.require(*(token.text for token in self.columns))
        for token in self._tokens:
            is_limit = token.kind == "string" and token.reading == "ordered"
            if is_limit and _unsortable(pl.Series([token.text[1:-1]])).any():
                raise InputError(f"{self._place}: {token.text[:80]} {UNSORTABLE}")

    def numbers(self, used: Flags, where: str | None) -> Floats:
        """A number for each used row."""
        values = self._numeric().cast(pl.Float64).to_numpy()
        self._refuse_missing(used & ~(np.abs(values) <= MAX_MAGNITUDE), where, values)
        return values

    def labels(self, used: Flags, where: str | None) -> Floats:
        values = self.numbers(used, where)
        self._refuse_other_than_truths(used & (values != 0) & (values != 1), values)
        return values

    def condition(self) -> tuple[Flags, Flags]:
        """Where it holds, and where a missing or undefined value leaves it open."""
        values = self._numeric().cast(pl.Float64).to_numpy()
        unknown = np.isnan(values)
        self._refuse_other_than_truths(~unknown & (values != 0) & (values != 1), values)
        return values == 1, unknown

    def categories(self, used: Flags, where: str | None, *, as_text: bool = False) -> pl.Series:
        """Numbers or text, as the cells are."""
        tokens = self._tokens
        if as_text and len(tokens) == 1 and self.columns:
            values = self._columns.read(tokens[0].text, "text")
        else:
            values = self._evaluate()
            values = values if values.dtype == pl.String else values.cast(pl.Float64).fill_nan(None)
        self._refuse_missing(used & values.is_null().to_numpy(), where, None)
        return values

    def absent_texts(self) -> list[Note]:
        """A note for each text that is looked for in vain, since a slip in it would silently give 0."""
        notes = []
        for name, text in texts_sought(self._tokens):
            cells = self._columns.read(name, "text")
            if not (cells == text).any():
                column = self._table.find(name)
                meant = closest(text, cells.drop_nulls().unique().sort().head(1000))
                if meant is None:
                    notes.append(wordings.ABSENT_TEXT(column=column, text=text[:80]))
                else:
                    notes.append(wordings.MISSPELT_TEXT(column=column, text=text[:80], nearest=meant))
        return notes

    def _numeric(self) -> pl.Series:
        values = self._evaluate()
        if values.dtype == pl.String:
            values = self._evaluate(strictly=True)
        if values.dtype == pl.String:
            example = values.drop_nulls().first()
            raise InputError(f"{self._place}: gives text, such as {example!r}. Compare it: column = 'value'.")
        return values

    def _evaluate(self, *, strictly: bool = False) -> pl.Series:
        """`strictly` reads a column with any numbers in it as numbers, which names a cell that is none."""
        inputs: dict[str, pl.Series] = {}
        words = []
        for token in self._tokens:
            if token.kind == "column":
                words.append(f"c{len(inputs)}")
                inputs[words[-1]] = self._column(token, strictly)
            else:
                words.append(token.text)
        try:
            frame = pl.DataFrame(inputs or {"none": pl.repeat(None, len(self._table), eager=True)})
            if len(words) == 1 and inputs:
                return frame.to_series()
            steps, query = Steps(words), frame.lazy()
            for place, sql in enumerate(steps.earlier):
                number = pl.sql_expr(sql).cast(pl.Float64).fill_nan(None)
                query = query.with_columns(number.alias(step_name(place)))
            return query.with_columns(value=pl.sql_expr(steps.last)).select("value").collect().to_series()
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            if not strictly:
                return self._evaluate(strictly=True)
            reason = str(error).splitlines()[0].rstrip(".")
            if "unable to parse" in reason:
                reason = "this is not a whole SQL expression"  # polars would quote the rewritten one
            raise InputError(f"{self._place}: cannot be computed: {reason}.") from None

    def _column(self, token: Token, strictly: bool) -> pl.Series:
        if token.reading == "truth":
            return self._table.flags(token.text, optional=True)
        cells = self._columns.read(token.text, "text" if token.reading == "text" else "value")
        if token.reading == "text" or cells.dtype != pl.String:
            return cells
        # As text, 10 comes before 9, and 01/12/2024 before 02/01/2024.
        if is_ordered := token.reading == "ordered":
            self._table.refuse(_unsortable(cells), token.text, UNSORTABLE)
        if (strictly or is_ordered) and cells.str.contains(LIKE_A_NUMBER).any():
            return self._table.numbers(token.text, optional=True)
        return cells

    def _refuse_missing(self, wrong: Flags, where: str | None, values: Floats | None) -> None:
        if not len(indices := np.flatnonzero(wrong)):
            return
        lines = []
        for index in indices[:ROWS_NAMED].tolist():
            empty = [each.text for each in self.columns if self._column(each, False)[index] is None]
            if empty or values is None:
                names = [_quoted(self._table.find(name)) for name in dict.fromkeys(empty)] or [
                    f"({self.sql})"
                ]
                tests = ([f"({where})"] if where else []) + [f"{name} IS NOT NULL" for name in names]
                condition = " AND ".join(tests).replace('"', '\\"')
                fault = (
                    f'{names[0]} is missing. Fill it in, or leave such rows out with where = "{condition}"'
                )
            else:
                outcome = "no number, as 1 / 0 does" if np.isnan(values[index]) else values[index]
                fault = f"it gives {outcome}. Mend the row, or leave it out with a where"
            lines.append(f"{self._table.place(index)}: for {self._place}, {fault}.")
        if len(indices) > ROWS_NAMED:
            lines[-1] += f" So do {len(indices) - ROWS_NAMED:,} more rows."
        raise InputError("\n".join(lines))

    def _refuse_other_than_truths(self, wrong: Flags, values: Floats) -> None:
        if wrong.any():
            index = int(wrong.argmax())
            raise InputError(
                f"{self._table.place(index)}: {self._place} gives {values[index]:g}, which is neither "
                "0 nor 1. Write a comparison, such as column > 0."
            )


class Columns:
    """A table's columns, with as many of the latest kept as there is room for."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.notes: set[Note] = set()
        self.read = lru_cache(maxsize=max(1, CELLS_KEPT // max(len(table), 1)))(self._read)

    def _read(self, name: str, reading: str) -> pl.Series:
        cells = self.table.text(name, optional=True) if reading == "text" else self.table.values(name)
        return self._noticed(cells) if cells.dtype == pl.String else cells

    def ids(self, name: str) -> pl.Series:
        return self._noticed(self.table.text(name))

    def _noticed(self, text: pl.Series) -> pl.Series:
        """`Manual` beside `manual` may be a slip, but in ids it may be meant, so it is only pointed out."""
        distinct = text.unique().drop_nulls().sort()
        plain = distinct.str.normalize("NFKC").str.to_lowercase().str.replace(r"\.+0*$", "")
        if (alike := plain.is_duplicated()).any():
            first, second = distinct.filter(plain == plain.filter(alike)[0]).head(2)
            column = self.table.find(text.name)
            self.notes.add(wordings.ALIKE_VALUES(column=column, first=first[:80], second=second[:80]))
        return text


def _unsortable(text: pl.Series) -> pl.Series:
    """Dates and times whose order as text is not their order in time."""
    return text.str.contains(LIKE_A_DATE) & ~text.str.contains(SORTABLE_DATE)


def _quoted(name: str) -> str:
    return name if name.isidentifier() else '"' + name.replace('"', '""') + '"'
