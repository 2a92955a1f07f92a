"""Reduces a table's rows to estimands, which hold totals for each cluster."""

import math

from jobs.bootstrap import misreadings, records, slips
from jobs.bootstrap.columns import Columns
from jobs.bootstrap.definitions import Definition
from jobs.bootstrap.estimands import Expressions, Reduced, reduce_parts
from jobs.bootstrap.expressions import Expression
from jobs.bootstrap.groups import Part, read_parts
from jobs.bootstrap.spec import Question
from jobs.bootstrap.sql import Token, parse
from jobs.bootstrap.survey.weighting import read_weighted
from jobs.bootstrap.totals import Line, Outline
from jobs.formats.tables import Table
from jobs.formats.tables.strays import find_strays
from jobs.stats import Design, Estimand
from jobs.stats.engine import point_estimate
from jobs.stats.statistics import measures_in
from services.errors import InputError, Problems

MAX_CLUSTER_TOTALS = 50_000_000
ROUNDING = 1e-12  # a mean of fives may come out this much, relatively, above 5


def expected_columns(question: Question) -> set[str]:
    """The names that the table should have. They tell its header from a title above it."""
    names = set(question.design_columns)
    for value in question.missing_values:
        if value.column is not None:
            names.add(value.column)
    for _, definition in question.estimates:
        for sql in _sql_by_key(definition, question).values():
            names |= _possible_columns(sql)
    return names


def _possible_columns(sql: str) -> set[str]:
    try:
        tokens = parse(sql, place="")
    except InputError:  # it may be a column's whole name; if not, it is refused later
        return {sql}
    names = {token.text for token in tokens if token.kind == "column"}
    if not names:  # a constant, such as 1, would be found among the data
        return set()
    return {sql, *names}


def _sql_by_key(definition: Definition, question: Question) -> dict[str, str]:
    sql = definition.expressions
    if definition.where:
        sql["where"] = definition.where
    if question.where:
        sql["--where"] = question.where
    return sql


def reduce_table(
    table: Table, question: Question, counts: Table | None = None
) -> tuple[Design, dict[str, Estimand], Outline]:
    """The estimands are named by their results' keys. `counts` is the table of `--poststratify`."""
    records.apply_row_options(table, question)
    columns = Columns(table, question.missing_values)
    expressions = parse_expressions(columns, question)
    if len(table) == 0:
        raise InputError(f"{table.where}: the table has a header, and no rows.")
    used = used_columns(expressions)
    names = question.design_columns + [token.text for token in used]
    misreadings.refuse_misreadings(columns, names, expressions)
    misreadings.refuse_lists_of_codes(table, set(names), question.missing_values)
    strays = records.counted_strays(find_strays(table, question.keep_rows), table, question, expressions)

    # A stray row is often also the cause of another fault, such as a word among numbers. Both are named.
    problems = Problems()
    if refusal := records.refusal_of(strays, table):
        problems.add(refusal)
    with problems.collect():
        weighted = read_weighted(columns, question, used, counts)
        parts = read_parts(columns, question, weighted.sample, weighted.in_cells)
        reduced = _reduce_all(question, expressions, columns, parts)
    problems.raise_any()

    column_notes = weighted.notes + columns.notes(names) + records.notes_on_rows(strays, table)
    column_notes += slips.codes_in_the_design(question, columns)
    estimands = {}
    lines = []
    for name, _ in question.estimates:
        for part, result in zip(parts, reduced[name], strict=True):
            key = part.key(name, question.by)
            if key in estimands:
                raise InputError(f"{table.where}: two results would be called {key!r}. Rename the values.")
            estimands[key] = result.estimand
            line = Line(
                key=key,
                name=name,
                group=part.group,
                notes=result.notes + column_notes,
                inferred_ends=_inferred_ends(result),
            )
            lines.append(line)
    outline = Outline(
        rows=len(table), lines=lines, poststrata=weighted.poststrata, replicates=weighted.replicates
    )
    return weighted.sample.design, estimands, outline


def _inferred_ends(result: Reduced) -> list[float]:
    if not result.has_inferred_range:
        return []
    return [end for end in result.estimand.bounds if math.isfinite(end)]


def parse_expressions(columns: Columns, question: Question) -> dict[str, Expressions]:
    """Each estimate's expressions. Every fault in them is found before any column is read."""
    problems = Problems()
    with problems.collect():
        columns.table.require(*question.design_columns)

    by_name = {}
    for name, definition in question.estimates:
        expressions = {}
        for key, sql in _sql_by_key(definition, question).items():
            place = key if key == "--where" else f"[{name}], {key}"
            with problems.collect():
                expressions[key] = Expression(sql, place, columns)
        by_name[name] = expressions
    problems.raise_any()
    return by_name


def used_columns(by_name: dict[str, Expressions]) -> list[Token]:
    """Each column that an expression reads, with the way in which it reads it."""
    used = []
    for expressions in by_name.values():
        for key, expression in expressions.items():
            used += expression.columns
            is_class = "prediction" in expressions and key in ("label", "prediction")
            if key in ("a", "b") or is_class:  # categories may be read as text too
                used += [Token("column", token.text, "text") for token in expression.columns]
    return used


def _reduce_all(
    question: Question, expressions: dict[str, Expressions], columns: Columns, parts: list[Part]
) -> dict[str, list[Reduced]]:
    """For each estimate's name, a result for each part."""
    design = parts[0].sample.design
    budget = _Budget(design)
    reduced: dict[str, list[Reduced]] = {}
    problems = Problems()
    for name, definition in question.estimates:
        if definition.of:
            continue
        reduced[name] = []
        with problems.collect():
            for result in reduce_parts(definition, expressions[name], columns, parts):
                budget.spend(result.estimand)
                _check_range(name, definition, result.estimand, design)
                reduced[name].append(result)
    problems.raise_any()

    definitions = dict(question.estimates)
    for name, (first, second) in question.differences().items():
        has_own_wholes = _have_own_wholes(definitions[first], definitions[second])
        pairs = zip(reduced[first], reduced[second], strict=True)
        reduced[name] = [one.minus(other, with_false_alarms=has_own_wholes) for one, other in pairs]
    return reduced


def _have_own_wholes(first: Definition, second: Definition) -> bool:
    """Two ratios of the same rows with different denominators, as two models' precisions or IoUs are."""
    return first.kind == second.kind == "ratio" and first.where == second.where and first.x != second.x


def _check_range(name: str, definition: Definition, estimand: Estimand, design: Design) -> None:
    if definition.bounds is None:
        return
    low, high = definition.bounds
    point = point_estimate(estimand, design)
    overshoot = max(low - point, point - high)
    if overshoot > ROUNDING * abs(point):
        raise InputError(f"[{name}], range: an estimate is {point:g}, outside [{low:g}, {high:g}].")


class _Budget:
    """Stops a run whose totals would outgrow memory."""

    def __init__(self, design: Design) -> None:
        self._clusters = design.width
        self._measures: set[object] = set()

    def spend(self, estimand: Estimand) -> None:
        self._measures.update(measures_in(estimand.statistic))
        if len(self._measures) * self._clusters > MAX_CLUSTER_TOTALS:
            raise InputError(
                f"These estimates of {self._clusters:,} clusters need over {MAX_CLUSTER_TOTALS:,} totals. "
                "Ask for fewer estimates or groups at a time, or name a --cluster."
            )
