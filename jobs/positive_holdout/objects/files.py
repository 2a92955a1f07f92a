"""What object counts add to the JSON report, and the table of each crop's counts."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from jobs.formats.documents import dump_json
from jobs.formats.tables import write_csv
from jobs.notes import with_codes
from jobs.positive_holdout.objects.counting import SIZES
from jobs.positive_holdout.objects.figures import ALL, FIGURES, Figure, ObjectCounts, ObjectEstimates, Subset
from jobs.positive_holdout.report.fields import Fields, interval_fields
from jobs.stats import Estimate

OBJECTS_FILE = "objects.csv"


def report_with_objects(data: bytes, counts: ObjectCounts, estimates: ObjectEstimates) -> bytes:
    """Wherever the report has a model's pixel figures, its object figures go beside them as `objects`."""
    report = json.loads(data)
    intervals = report["intervals"]
    protocol = counts.protocol
    report["objects"] = {
        **counts.rules.model_dump(),
        "sizes_from_pixels": SIZES,
        "labelled": counts.labelled._asdict(),
    }
    for role in protocol.roles:
        results = _by_subset(counts, partial(_results, counts, role))
        results["left_out"] = counts.left_out(role)
        report["results"][role]["objects"] = results
        own = _by_subset(counts, partial(_intervals, counts, estimates.interval, role))
        intervals["results"][role]["objects"] = own

    for role in protocol.roles[1:]:
        differences = _by_subset(counts, partial(_differences, counts, role))
        changes = _by_subset(counts, partial(_intervals, counts, estimates.change, role))
        report["differences"][role]["objects"] = differences
        intervals["differences"][role]["objects"] = changes
        if role == protocol.headline_role:
            report["delta"]["objects"] = differences
            intervals["delta"]["objects"] = changes
    return dump_json(report)


def _by_subset(counts: ObjectCounts, fields_of: Callable[[Subset], Fields]) -> Fields:
    fields: dict[str, Any] = fields_of(ALL)
    for subset in counts.subsets:
        if subset.size:
            fields.setdefault("by_size", {})[subset.size] = fields_of(subset)
        elif subset.class_name:
            fields.setdefault("classes", {})[subset.class_name] = fields_of(subset)
    return fields


def _results(counts: ObjectCounts, role: str, subset: Subset) -> Fields:
    tally = counts.total(role, subset)
    return {**counts.values(tally), **with_codes("undefined", counts.undefined(tally))}


def _differences(counts: ObjectCounts, role: str, subset: Subset) -> Fields:
    own_tally = counts.total(role, subset)
    baseline_tally = counts.total(counts.protocol.roles[0], subset)
    own = counts.values(own_tally)
    of_baseline = counts.values(baseline_tally)
    fields: Fields = {}
    for figure in FIGURES:
        value = own[figure.name]
        baseline_value = of_baseline[figure.name]
        change = None
        if value is not None and baseline_value is not None:
            change = value - baseline_value
        fields[figure.name] = change
        if figure.denominator:
            fields[f"{figure.name}_percentage_points"] = None if change is None else 100 * change
    undefined = counts.undefined(baseline_tally) | counts.undefined(own_tally)
    return fields | with_codes("undefined", undefined)


def _intervals(
    counts: ObjectCounts, estimate_of: Callable[[str, Subset, Figure], Estimate], role: str, subset: Subset
) -> Fields:
    fields: Fields = {}
    for figure in counts.figures:
        estimate = estimate_of(role, subset, figure)
        fields[figure.name] = interval_fields(estimate)
    return fields


def objects_table(counts: ObjectCounts) -> bytes:
    """A row for each model, class and crop."""
    columns = ["id", "spatial_group", "model", "class", *(figure.name for figure in FIGURES)]
    subsets = [subset for subset in counts.subsets if subset.class_name] or [ALL]
    rows = []
    for role in counts.protocol.roles:
        for subset in subsets:
            tallies = counts.by_crop(role, subset)
            for record, tally in zip(counts.records, tallies, strict=True):
                values = counts.values(tally).values()
                rows.append([record.id, record.spatial_group, role, subset.class_name, *values])
    return write_csv(columns, rows)
