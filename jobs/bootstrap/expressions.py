"""Evaluates an estimate's SQL over a table, one expression at a time, so that memory stays small."""

import numpy as np
import polars as pl

from jobs.bootstrap.columns import Columns, form_of
from jobs.bootstrap.precision import NARROW_FLOATS, Inputs, Widened, as_written, widened_cells, without_noise
from jobs.bootstrap.sql import Token, parse
from jobs.bootstrap.sql.comparisons import comparisons
from jobs.bootstrap.sql.steps import Steps, step_name
from jobs.bootstrap.sql.tokens import sql_name
from jobs.formats.tables.table import first_line
from jobs.stats.arrays import Flags, Floats
from jobs.stats.used_rows import MAX_MAGNITUDE
from services.errors import InputError

ROWS_NAMED = 3
LIKE_A_NUMBER = r"^[-+$€£]?\s*[\d.,]+\s*%?$|(?i)^(true|false)$"
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
LIKE_A_DATE = rf"(?i)^(\d{{1,4}}[./-]\d\d?[./-]\d|\d\d?:\d\d|(\d\d?[ ./-]*)?{MONTH}[ .,/-]+\d)"
SORTABLE_DATE = r"^\d{4}-\d\d-\d\d$|^(\d{4}-\d\d-\d\d[ T])?\d\d:\d\d[\d:.+-]*Z?$"
UNSORTABLE = "cannot be put in order. Write dates as 2024-12-31, and times as 09:30."


class Expression:
    """`place` says where the SQL was written, such as `[recall], y`.

    In the methods, `used` marks the rows that count, and `where` is the estimate's own condition, which
    the advice for a missing value extends.
    """

    def __init__(self, sql: str, place: str, columns: Columns) -> None:
        self.sql = sql
        self._place = f"{place} = {sql[:80]!r}"
        self._columns = columns
        self._table = columns.table
        self.tokens = parse(sql, self._place, self._table.columns)
        self.columns = [token for token in self.tokens if token.kind == "column"]
        self.widened: list[Widened] = []  # found when it is evaluated, while its columns are at hand

        names = [token.text for token in self.columns]
        self._table.require(*names)
        self._check_limits()

    def numbers(self, used: Flags, where: str | None) -> Floats:
        """A number for each used row."""
        values = self._floats()
        is_number = np.abs(values) <= MAX_MAGNITUDE
        self._refuse_missing(used & ~is_number, where, values)
        return values

    def numbers_for_weights(self, used: Flags) -> Floats:
        """A number for each used row, and 0 for the others. No `where` applies to the weights."""
        values = self._floats()
        is_wrong = used & ~(np.abs(values) <= MAX_MAGNITUDE)
        if is_wrong.any():
            raise InputError(
                f"{self._table.place(int(is_wrong.argmax()))}: {self._place} gives no number. "
                "Every row with a weight needs one, so fill it in, or calibrate to another column."
            )
        return np.where(used, values, 0.0) + 0.0  # adding zero turns −0.0 into 0.0

    def labels(self, used: Flags, where: str | None) -> Floats:
        """0 or 1 for each used row."""
        values = self.numbers(used, where)
        self._require_truths(values, used)
        return values

    def condition(self) -> tuple[Flags, Flags]:
        """Where it holds, and where a missing or undefined value leaves it undecided."""
        values = self._floats()
        undecided = np.isnan(values)
        self._require_truths(values, ~undecided)
        return values == 1, undecided

    def categories(self, used: Flags, where: str | None, *, as_text: bool = False) -> pl.Series:
        """Numbers or text, as the cells are."""
        if as_text and self.is_one_column:
            values = self._columns.read(self.columns[0].text, "text")
        else:
            values = self._evaluate()
        if values.dtype != pl.String:
            values = values.cast(pl.Float64).fill_nan(None)
        is_missing = values.is_null().to_numpy()
        self._refuse_missing(used & is_missing, where, None)
        return values

    @property
    def narrow_type(self) -> pl.DataType | None:
        """float32 or float16, if it is one column of that type."""
        if not self.is_one_column:
            return None
        return self._narrow_types().get(0)

    def depends_on_precision(self) -> bool:
        """Whether any row's value would differ if narrow floats were compared with all their digits."""
        if not self._narrow_types():
            return False
        return not self._evaluate().equals(self._evaluate(as_stored=True))

    def _narrow_types(self) -> dict[int, pl.DataType]:
        """The type of each column that is stored as float32 or float16, by its token's index."""
        types = {}
        for index, token in enumerate(self.tokens):
            if token.kind != "column" or token.reading not in ("value", "ordered"):
                continue
            stored_type = self._table.stored_type(token.text)
            if stored_type in NARROW_FLOATS:
                types[index] = stored_type
        return types

    @property
    def is_one_column(self) -> bool:
        return len(self.tokens) == len(self.columns) == 1

    def _check_limits(self) -> None:
        for token in self.tokens:
            is_limit = token.kind == "string" and token.reading == "ordered"
            if is_limit and _is_unsortable(pl.Series([token.unquoted])).any():
                raise InputError(f"{self._place}: {token.text[:80]} {UNSORTABLE}")

    def _floats(self) -> Floats:
        """NaN where there is no value."""
        values = self._evaluate()
        if values.dtype == pl.String:
            values = self._evaluate(strictly=True)
        if values.dtype == pl.String:
            example = values.drop_nulls().first()
            raise InputError(f"{self._place}: gives text, such as {example!r}. Compare it: column = 'value'.")
        return values.cast(pl.Float64).to_numpy()

    def _evaluate(self, *, strictly: bool = False, as_stored: bool = False) -> pl.Series:
        """`strictly` reads a column with any numbers in it as numbers, which names a cell that is none."""
        inputs = {}
        for index, token in enumerate(self.tokens):
            if token.kind == "column":
                inputs[index] = self._column(token, strictly)
        if self.is_one_column:
            return inputs[0]
        narrow_types = self._narrow_types()
        self.widened = widened_cells(self.tokens, inputs, narrow_types)
        compares_narrow = any(not narrow_types.keys().isdisjoint(span) for span in comparisons(self.tokens))
        is_on_paper = compares_narrow and not as_stored
        if is_on_paper:
            inputs = as_written(self.tokens, inputs, narrow_types)

        try:
            return self._run(inputs, is_on_paper)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            if not strictly:
                return self._evaluate(strictly=True, as_stored=as_stored)
            reason = first_line(error).rstrip(".")
            if "unable to parse" in reason:
                reason = "this is not a whole SQL expression"  # polars would quote the rewritten one
            elif "cannot compare string with numeric" in reason:
                reason = (
                    "it compares text with numbers. Write a number with no quotes, and dates as 2024-12-31"
                )
            raise InputError(f"{self._place}: cannot be computed: {reason}.") from None

    def _run(self, inputs: Inputs, is_on_paper: bool) -> pl.Series:
        words = [token.text for token in self.tokens]
        columns = {}
        for index, cells in inputs.items():
            words[index] = f"c{index}"
            columns[f"c{index}"] = cells
        if not columns:  # a constant still needs a value for each row
            columns["none"] = pl.repeat(None, len(self._table), eager=True)

        steps = Steps(words, splits_arithmetic=is_on_paper)
        query = pl.DataFrame(columns).lazy()
        for place, sql in enumerate(steps.earlier):
            number = pl.sql_expr(sql).cast(pl.Float64).fill_nan(None)
            if is_on_paper:
                number = without_noise(number)
            query = query.with_columns(number.alias(step_name(place)))
        query = query.with_columns(value=pl.sql_expr(steps.last))
        return query.select("value").collect().to_series()

    def _column(self, token: Token, strictly: bool) -> pl.Series:
        name = token.text
        if token.reading == "truth":
            return self._table.flags(name, optional=True)
        cells = self._columns.read(name, form_of(token))
        if token.is_read_as_text or cells.dtype != pl.String:
            return cells

        # As text, 10 comes before 9, and 01/12/2024 before 02/01/2024.
        is_ordered = token.reading == "ordered"
        if is_ordered:
            self._table.refuse(_is_unsortable(cells), name, UNSORTABLE)
        if (strictly or is_ordered) and cells.str.contains(LIKE_A_NUMBER).any():
            return self._table.numbers(name, optional=True)
        return cells

    def _refuse_missing(self, wrong: Flags, where: str | None, values: Floats | None) -> None:
        indices = np.flatnonzero(wrong)
        if len(indices) == 0:
            return
        lines = []
        for index in indices[:ROWS_NAMED].tolist():
            fault = self._fault_in_row(index, where, values)
            lines.append(f"{self._table.place(index)}: for {self._place}, {fault}.")
        unnamed = len(indices) - len(lines)
        if unnamed:
            lines[-1] += f" So do {unnamed:,} more rows."
        raise InputError("\n".join(lines))

    def _fault_in_row(self, index: int, where: str | None, values: Floats | None) -> str:
        empty_columns = []
        for token in self.columns:
            name = sql_name(self._table.find(token.text))
            cell = self._column(token, strictly=False)[index]
            if cell is None and name not in empty_columns:
                empty_columns.append(name)

        if empty_columns:
            return _missing_value_advice(empty_columns, where)
        if values is None:
            return _missing_value_advice([f"({self.sql})"], where)
        outcome = "no number, as 1 / 0 does" if np.isnan(values[index]) else values[index]
        return f"it gives {outcome}. Mend the row, or leave it out with a where"

    def _require_truths(self, values: Floats, rows: Flags) -> None:
        wrong = rows & (values != 0) & (values != 1)
        if not wrong.any():
            return
        index = int(wrong.argmax())
        raise InputError(
            f"{self._table.place(index)}: {self._place} gives {values[index]:g}, which is neither "
            "0 nor 1. Write a comparison, such as column > 0."
        )


def _missing_value_advice(names: list[str], where: str | None) -> str:
    tests = [f"{name} IS NOT NULL" for name in names]
    if where:
        tests.insert(0, f"({where})")
    condition = " AND ".join(tests).replace('"', '\\"')
    return f'{names[0]} is missing. Fill it in, or leave such rows out with where = "{condition}"'


def _is_unsortable(text: pl.Series) -> pl.Series:
    """Which cells are dates or times whose order as text is not their order in time."""
    return text.str.contains(LIKE_A_DATE) & ~text.str.contains(SORTABLE_DATE)
