"""The files of the slices: `slices.json`, and the same figures as a table in `slices.csv`."""

from collections.abc import Iterator, Mapping
from itertools import chain, product

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import codes_cell, joined, with_codes
from jobs.positive_holdout.failures import wordings
from jobs.positive_holdout.failures.comparing import Key
from jobs.positive_holdout.failures.slices import ScoredSlice, Slices
from jobs.positive_holdout.report.fields import Fields, interval_fields
from jobs.stats import Estimate

_COLUMNS = [
    *("column", "value", "crops", "model", "minus", "class", "figure"),
    *("estimate", "ci_low", "ci_high", "verdict", "clusters", "descriptive", "warnings", "warning_codes"),
]


def slice_files(slices: Slices) -> dict[str, bytes]:
    columns = {}
    for column, parts in slices.by_column.items():
        columns[column] = [_of_slice(slices, part) for part in parts]
    document = {
        "format": 1,
        **with_codes("notes", [wordings.SLICES_ARE_NOT_ADJUSTED()]),
        "baseline": slices.protocol.roles[0],
        "columns": columns,
    }
    return {"slices.json": dump_json(document), "slices.csv": write_csv(_COLUMNS, _rows(slices))}


def _of_slice(slices: Slices, part: ScoredSlice) -> Fields:
    roles = slices.protocol.roles
    estimates = slices.estimates
    return {
        "value": part.value,
        "crops": part.crops,
        "deferred_crops": part.deferred_crops,
        "results": {role: _of_model(slices, part, role, estimates.results) for role in roles},
        "differences": {role: _of_model(slices, part, role, estimates.differences) for role in roles[1:]},
    }


def _of_model(slices: Slices, part: ScoredSlice, role: str, estimates: Mapping[Key, Estimate]) -> Fields:
    fields: Fields = {}
    by_class: dict[str, Fields] = {}
    for figure in slices.figures:
        place = fields
        if figure.class_name is not None:
            place = by_class.setdefault(figure.class_name, {})
        place[figure.name] = interval_fields(estimates[part.key(role, figure)])
    if by_class:
        fields["classes"] = by_class
    return fields


def _rows(slices: Slices) -> Iterator[list[object]]:
    """A difference follows its figure, and names the baseline under `minus`."""
    roles = slices.protocol.roles
    parts = chain.from_iterable(slices.by_column.values())
    for part, role, figure in product(parts, roles, slices.figures):
        key = part.key(role, figure)
        whose = [part.column, part.value, part.crops, role]
        what = [figure.class_name, figure.name]
        yield [*whose, None, *what, *_cells(slices.estimates.results[key])]
        if role != roles[0]:
            yield [*whose, roles[0], *what, *_cells(slices.estimates.differences[key])]


def _cells(estimate: Estimate) -> list[object]:
    low, high = estimate.ci or (None, None)
    warnings = [joined(estimate.warnings), codes_cell(estimate.warnings)]
    return [
        estimate.estimate,
        low,
        high,
        estimate.verdict,
        estimate.clusters,
        estimate.descriptive,
        *warnings,
    ]
