"""Makes float32 and float16 cells compare as the numbers that they were written as.

The float32 nearest to 0.7 is 0.699999988, so `s >= 0.7` would fail for a cell that every program shows as
0.7. In a comparison, such a cell therefore equals any literal or other cell that rounds to it, as in NumPy.
Where it is computed with first, as in `100 * s >= 70`, it is its shortest decimal, as on paper.

Outside comparisons a cell keeps its exact value, which differs from that decimal only in the eighth digit.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from jobs.bootstrap.sql import Token
from jobs.bootstrap.sql.comparisons import comparisons, literals_in
from jobs.bootstrap.sql.tokens import ARITHMETIC, FUNCTIONS

NARROW_FLOATS = (pl.Float16(), pl.Float32())  # the narrowest first
SHORT_DIGITS = 8
NOISE = 1e-13  # relative. It is far below what a float32 can tell apart

Inputs = dict[int, pl.Series]  # an expression's columns, by their tokens' indices


@dataclass(frozen=True)
class Widened:
    """A float64 cell that is a literal's float32: 0.699999988079071, compared with 0.7."""

    column: str
    literal: float
    cell: float


def as_written(tokens: list[Token], inputs: Inputs, narrow_types: dict[int, pl.DataType]) -> Inputs:
    """`narrow_types` has the stored type of those inputs that were float32 or float16."""
    written = dict(inputs)
    for span in comparisons(tokens):
        narrow = [index for index in span if index in narrow_types]
        wide = _wide_columns(span, inputs, narrow_types)
        literals = literals_in(tokens, span)
        kinds = {narrow_types[index] for index in narrow}
        computes = any(_computes(tokens[index]) for index in span)

        for index in narrow:
            exact = inputs[index]
            kind = narrow_types[index]
            cells = exact
            if computes or len(kinds) > 1:  # printing each cell is slow, so it is done only here
                cells = _shortest_decimals(exact, kind)
            cells = _equal_to_literals(cells, exact, kind, literals)
            for other in wide:
                cells = _equal_to_column(cells, exact, kind, inputs[other])
            written[index] = cells
    return written


def widened_cells(tokens: list[Token], inputs: Inputs, narrow_types: dict[int, pl.DataType]) -> list[Widened]:
    """Where a column's type no longer says that it was float32, that can only be pointed out."""
    found = []
    for span in comparisons(tokens):
        if Token("syntax", "ROUND") in tokens[span.start : span.stop]:
            continue
        wide = _wide_columns(span, inputs, narrow_types)
        literals = literals_in(tokens, span)
        for literal, stored in _with_stored_values(literals, pl.Float32()):
            if stored == literal or stored.is_integer():
                continue
            for index in wide:
                is_stored = inputs[index].abs() == stored
                if is_stored.any():
                    found.append(Widened(tokens[index].text, literal, stored))
    return found


def _wide_columns(span: range, inputs: Inputs, narrow_types: dict[int, pl.DataType]) -> list[int]:
    """The indices of a comparison's other columns of numbers."""
    indices = []
    for index, cells in inputs.items():
        if index in span and index not in narrow_types and cells.dtype == pl.Float64:
            indices.append(index)
    return indices


def without_noise(number: pl.Expr) -> pl.Expr:
    """1 - 0.7 is 0.30000000000000004 as a float64, but 0.3 both on paper and as a float32."""
    short = number.round_sig_figs(SHORT_DIGITS)
    return pl.when((number - short).abs() <= NOISE * short.abs()).then(short).otherwise(number)


def rounded_to(numbers: pl.Series, kind: pl.DataType) -> pl.Series:
    return numbers.cast(kind).cast(pl.Float64)


def _computes(token: Token) -> bool:
    """Anything but a bare comparison of cells and literals."""
    if token.kind != "syntax":
        return False
    return token.text in ARITHMETIC or token.text in FUNCTIONS or token.text == "::"


def _shortest_decimals(exact: pl.Series, kind: pl.DataType) -> pl.Series:
    if kind == pl.Float32:
        return exact.cast(kind).cast(pl.String).cast(pl.Float64)
    # Polars prints a float16 with a float32's digits. There are few of them, so NumPy is quick enough.
    distinct = exact.unique().drop_nulls()
    texts = distinct.to_numpy().astype(np.float16).astype(str)
    return exact.replace(distinct, pl.Series(texts.astype(float)))


def _equal_to_literals(
    cells: pl.Series, exact: pl.Series, kind: pl.DataType, literals: list[float]
) -> pl.Series:
    for literal, stored in _with_stored_values(literals, kind):
        is_literal = (exact.abs() == stored).fill_null(False)
        if is_literal.any():
            signed_literal = exact.sign() * literal
            cells = signed_literal.zip_with(is_literal, cells)
    return cells


def _with_stored_values(literals: list[float], kind: pl.DataType) -> Iterator[tuple[float, float]]:
    """Each literal without its sign, and what it becomes in the narrow type."""
    sizes = pl.Series(literals, dtype=pl.Float64).abs()
    for literal, stored in zip(sizes, rounded_to(sizes, kind), strict=True):
        # A literal too small or too large for the type, such as 1e-50, is not what a cell was written as.
        if 0 < stored < math.inf:
            yield literal, stored


def _equal_to_column(cells: pl.Series, exact: pl.Series, kind: pl.DataType, other: pl.Series) -> pl.Series:
    rounds_to_cell = rounded_to(other, kind) == exact
    is_in_range = (exact != 0) & exact.is_finite()
    is_same = rounds_to_cell & is_in_range
    return other.zip_with(is_same.fill_null(False), cells)
