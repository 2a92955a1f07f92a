"""Lists the cells of the headline table, and the numbers of the main report, in which two bundles differ."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile

from pydantic import BaseModel

from jobs.runtime import Summary

TOLERANCE = 1e-9  # relative, as in `verify`: another library may sum in another order


class Cell(BaseModel, frozen=True):
    """One cell of the headline table, as each bundle prints it. None where it lacks that row or column."""

    row: str
    column: str
    a: str | None
    b: str | None


class Figure(BaseModel, frozen=True):
    """One number of the main result file. None where it is absent or undefined."""

    name: str
    a: int | float | None
    b: int | float | None


def cells_that_differ(a: Summary, b: Summary) -> list[Cell]:
    width = max(_naming_columns(a), _naming_columns(b))
    of_a = _cells(a, width)
    of_b = _cells(b, width)
    cells = []
    for row, column in of_a | of_b:
        cell = Cell(row=row, column=column, a=of_a.get((row, column)), b=of_b.get((row, column)))
        if (cell.a or "") != (cell.b or ""):
            cells.append(cell)
    return cells


def _naming_columns(summary: Summary) -> int:
    """The fewest columns, from the left, that tell the rows apart."""
    for width in range(1, len(summary.columns)):
        names = {tuple(row[:width]) for row in summary.rows}
        if len(names) == len(summary.rows):
            return width
    return 1


def _cells(summary: Summary, width: int) -> dict[tuple[str, str], str]:
    cells = {}
    for row in summary.rows:
        name = ", ".join(row[:width])
        for column, text in zip(summary.columns[width:], row[width:], strict=False):
            cells[name, column[:1].lower() + column[1:]] = text  # releases differ in their capitals
    return cells


def figures_that_differ(a: object, b: object) -> list[Figure]:
    """`a` and `b` are parsed result files. Those figures come first that both of them have."""
    of_a = dict(_numbers(a, ""))
    of_b = dict(_numbers(b, ""))
    figures = []
    for name in of_a | of_b:
        first, second = of_a.get(name), of_b.get(name)
        if first is None or second is None or not _is_same(first, second):
            figures.append(Figure(name=name, a=first, b=second))
    return sorted(figures, key=lambda figure: figure.a is None or figure.b is None)


def _is_same(first: int | float, second: int | float) -> bool:
    if isinstance(first, int) and isinstance(second, int):
        return first == second
    return math.isclose(first, second, rel_tol=TOLERANCE)


def _numbers(value: object, path: str) -> Iterator[tuple[str, int | float]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if not key.endswith(("_code", "_codes")):  # those hold the values of sentences
                yield from _numbers(inner, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for name, inner in zip(_names_of(value), value, strict=True):
            yield from _numbers(inner, f"{path}[{name}]")
    elif (isinstance(value, float) and math.isfinite(value)) or type(value) is int:
        yield path, value


def _names_of(items: Sequence[object]) -> list[str]:
    """A table's rows are named by the texts that they begin with, so that one more row moves no other."""
    names = []
    for item in items:
        values = item.values() if isinstance(item, dict) else ()
        texts = takewhile(lambda value: isinstance(value, str), values)
        names.append(", ".join(texts))
    if all(names) and len(set(names)) == len(names):
        return names
    return [str(index) for index in range(len(items))]
