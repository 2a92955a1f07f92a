"""From a table's rows to estimands, which hold totals for each cluster."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from jobs.bootstrap import wordings
from jobs.bootstrap.design import Group, ranks, read_groups, read_sample
from jobs.bootstrap.expressions import Columns, Expression
from jobs.bootstrap.spec import RANGE_FOLLOWS_VALUES, Definition, Line, Outline, Question
from jobs.bootstrap.sql import Token, parse
from jobs.formats.tables import Table
from jobs.notes import Note
from jobs.stats import Design, Estimand, Sample, difference
from jobs.stats.arrays import Flags, Floats, Integers
from jobs.stats.engine import point_estimate
from jobs.stats.statistics import measures_in
from services.errors import InputError, Problems

MAX_CLUSTER_TOTALS = 50_000_000


@dataclass(frozen=True)
class Part:
    """The whole table (no group), or one group's rows."""

    group: Group | None
    rows: Integers | slice
    sample: Sample


def expected_columns(question: Question) -> set[str]:
    """Names that tell the header from a title above it."""
    names = set(_design_columns(question))
    for _, definition in question.estimates:
        for sql in filter(None, [*definition.expressions.values(), definition.where, question.where]):
            try:
                used = {token.text for token in parse(sql, "") if token.kind == "column"}
            except InputError:  # it may be a column's whole name; if not, it is refused later
                used = {sql}
            if used:  # a constant, such as 1, would be found among the data
                names |= {sql, *used}
    return names


def reduce_table(table: Table, question: Question) -> tuple[Design, dict[str, Estimand], Outline]:
    columns = Columns(table)
    expressions = _parse_all(columns, question)
    if not len(table):
        raise InputError(f"{table.where}: the table has a header, and no rows.")
    whole = read_sample(columns, question, _used_columns(expressions))
    parts = [Part(None, slice(None), whole)]
    for group, rows in read_groups(columns, question.by, len(question.estimates)).items():
        parts.append(
            Part(group, rows, Sample.numbered(whole.design, whole.clusters[rows], whole.weights[rows]))
        )

    estimands: dict[str, list[Estimand]] = {}  # one for each part
    notes: dict[str, list[list[Note]]] = {}
    problems, budget = Problems(), _Budget(whole.design)
    for name, definition in question.estimates:
        with problems.collect():
            if not definition.of:
                estimands[name], notes[name] = _reduce(definition, expressions[name], parts, budget)
                _check_range(name, definition, estimands[name])
    problems.raise_any()
    inferred = {
        name for name, each in question.estimates if each.kind in RANGE_FOLLOWS_VALUES and not each.range
    }
    for name, (first, second) in question.differences().items():
        estimands[name] = list(map(difference, estimands[first], estimands[second]))
        notes[name] = [list(dict.fromkeys(a + b)) for a, b in zip(notes[first], notes[second], strict=True)]
        if inferred & {first, second}:
            inferred.add(name)

    lines, by_key = [], {}
    for name, _ in question.estimates:
        for part, estimand, noted in zip(parts, estimands[name], notes[name], strict=True):
            key = _key(name, question.by, part.group)
            if key in by_key:
                raise InputError(f"{table.where}: two results would be called {key!r}. Rename the values.")
            by_key[key] = estimand
            values = part.group and list(part.group)
            ends = list(filter(math.isfinite, estimand.bounds)) if name in inferred else []
            remarks = noted + sorted(columns.notes, key=_by_column)
            lines.append(Line(key=key, name=name, group=values, notes=remarks, inferred_ends=ends))
    return whole.design, by_key, Outline(rows=len(table), lines=lines)


def _by_column(note: Note) -> str:
    """An order that no rewording changes."""
    return "{column}, {first!r} {second!r}".format_map(note.values)


def _design_columns(question: Question) -> list[str]:
    single = [question.strata, question.weight, question.inclusion_probability]
    return [*question.cluster, *question.by, *filter(None, single)]


def _parse_all(columns: Columns, question: Question) -> dict[str, dict[str, Expression]]:
    """Each estimate's expressions by key. Every fault in them is found before any column is read."""
    expressions: dict[str, dict[str, Expression]] = {name: {} for name, _ in question.estimates}
    problems = Problems()
    with problems.collect():
        columns.table.require(*_design_columns(question))
    for name, definition in question.estimates:
        conditions = {"where": definition.where, "--where": question.where}
        for key, sql in (definition.expressions | conditions).items():
            with problems.collect():
                if sql:
                    place = key if key == "--where" else f"[{name}], {key}"
                    expressions[name][key] = Expression(sql, place, columns)
    problems.raise_any()
    return expressions


def _used_columns(expressions: dict[str, dict[str, Expression]]) -> list[Token]:
    used = [token for own in expressions.values() for each in own.values() for token in each.columns]
    rated = [own[key] for own in expressions.values() for key in ("a", "b") if key in own]
    return used + [Token("column", token.text, "text") for each in rated for token in each.columns]


def _reduce(
    definition: Definition, expressions: dict[str, Expression], parts: list[Part], budget: "_Budget"
) -> tuple[list[Estimand], list[list[Note]]]:
    used, unknown = _domain(expressions, parts[0].sample)
    remarks = [note for each in expressions.values() for note in each.absent_texts()]
    if definition.kind == "kappa":
        ratings = _ratings(definition, expressions, used)
        remarks += _unshared_categories(definition, ratings, used)
        values: list[Floats | Integers] = list(np.split(ranks(pl.concat(ratings)), 2))
    else:
        values = list(_values(definition, expressions, used))
    share = [] if definition.q is None else [definition.q]
    estimands, bounds = [], definition.bounds
    notes = []
    for part in parts:
        sample = part.sample if used is parts[0].sample.used else part.sample.where(used[part.rows])
        make: Callable[..., Estimand] = getattr(sample, definition.kind)
        estimand = make(*(column[part.rows] for column in values), *share)
        budget.spend(estimand)
        # A group whose counts happen to be all 0 or 1 is not thereby a share.
        bounds = bounds or estimand.bounds
        estimands.append(estimand.within(*bounds))
        left_out = 0 if unknown is None else int(unknown[part.rows].sum())
        note = wordings.UNDECIDED_WHERE(rows=left_out)
        notes.append([*dict.fromkeys(remarks), *([note] if left_out else [])])
    return estimands, notes


def _check_range(name: str, definition: Definition, estimands: list[Estimand]) -> None:
    if not definition.bounds:
        return
    low, high = definition.bounds
    for point in map(point_estimate, estimands):
        if max(low - point, point - high) > 1e-12 * abs(point):  # a mean of fives may round past 5
            raise InputError(f"[{name}], range: an estimate is {point:g}, outside [{low:g}, {high:g}].")


def _domain(expressions: dict[str, Expression], whole: Sample) -> tuple[Flags, Flags | None]:
    """The rows that count, and those that only a missing value keeps out."""
    used = possible = whole.used
    for key in sorted({"where", "--where"} & set(expressions)):
        holds, unknown = expressions[key].condition()
        used, possible = used & holds, possible & (holds | unknown)
    return used, None if used is possible else possible & ~used


def _values(definition: Definition, expressions: dict[str, Expression], used: Flags) -> list[Floats]:
    where = definition.where
    if definition.kind == "auroc":
        return [expressions["score"].numbers(used, where), expressions["label"].labels(used, where)]
    return [expressions[key].numbers(used, where) for key in definition.expressions]


def _ratings(definition: Definition, expressions: dict[str, Expression], used: Flags) -> list[pl.Series]:
    where = definition.where
    ratings = [expressions[key].categories(used, where) for key in ("a", "b")]
    if ratings[0].dtype != ratings[1].dtype:  # such as yes and no, against yes, no and unsure
        ratings = [expressions[key].categories(used, where, as_text=True) for key in ("a", "b")]
    if ratings[0].dtype != ratings[1].dtype:
        raise InputError(
            f"Kappa of {definition.a!r} and {definition.b!r}: one gives text, the other numbers."
        )
    return ratings


def _unshared_categories(definition: Definition, ratings: list[pl.Series], used: Flags) -> list[Note]:
    """Raters who spell one category in two ways would seem to disagree on every row of it."""
    first, second = (each.filter(used).unique() for each in ratings)
    only_first, only_second = (a.filter(~a.is_in(b.implode())) for a, b in ((first, second), (second, first)))
    if only_first.is_empty() or only_second.is_empty():
        return []
    a, b = (str(each.min())[:80] for each in (only_first, only_second))
    return [
        wordings.UNSHARED_CATEGORIES(first_rater=definition.a, first=a, second_rater=definition.b, second=b)
    ]


def _key(name: str, by: list[str], group: Group | None) -> str:
    if group is None:
        return name
    values = ", ".join(f"{column}={value or ''}" for column, value in zip(by, group, strict=True))
    return f"{name}[{values}]"


class _Budget:
    """Stops a run whose totals would outgrow memory."""

    def __init__(self, design: Design) -> None:
        self._clusters = design.clusters
        self._measures: set[object] = set()

    def spend(self, estimand: Estimand) -> None:
        self._measures.update(measures_in(estimand.statistic))
        if len(self._measures) * self._clusters > MAX_CLUSTER_TOTALS:
            raise InputError(
                f"These estimates of {self._clusters:,} clusters need over {MAX_CLUSTER_TOTALS:,} totals. "
                "Ask for fewer estimates or groups at a time, or name a --cluster."
            )
