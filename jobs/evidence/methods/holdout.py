"""What each method version of the three positive holdout jobs added."""

import pkgutil
from collections import defaultdict

from jobs.evidence.methods import holdout_design, holdout_models, holdout_objects
from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

_FREEZE_REPORT = "provenance/positive-holdout-freeze.json"
_REPORT = "positive-evaluation-report.json"

# By method version. These fields are those of the freeze report.
_OF_A_FREEZE = {
    2: [
        "limitation_codes",
        "decisions.*.reason_code",
        "rasterisation.rule_code",
        "reference_overlaps",
        "decisions.*.class_pixels",
        "decisions.*.rulings",
        "rulings",
    ],
}

# By method version, and then by file. The fields of a new rate need no line here.
_OF_AN_EVALUATION = {
    2: {
        _REPORT: [
            "limitation_codes",
            "undefined_codes",
            "unpredicted",
            "results.*.unpredicted",
            "results.*.undefined_codes",
            "intervals.rule",
            "intervals.rule_code",
            "intervals.results.*.*.warning_codes",
            "intervals.delta.*.warning_codes",
            "intervals.differences.*.*.warning_codes",
            *holdout_objects.REPORT_FIELDS,
            "rulings",
            *holdout_design.REPORT_FIELDS,
            "disputes",
            "disputes.undefined_codes",
            "disputes.intervals.*.warning_codes",
            "disputes.ranges.*.undefined_codes",
            # Only a protocol with classes has the rest.
            "classes",
            "results.*.classes",
            "results.*.confusion_matrix",
            "results.*.classes.*.undefined_codes",
            "intervals.results.*.classes.*.*.warning_codes",
            "intervals.delta.classes.*.*.warning_codes",
            "intervals.differences.*.classes.*.*.warning_codes",
            "disputes.classes.*.undefined_codes",
            "disputes.classes.*.intervals.*.warning_codes",
            "disputes.ranges.*.classes.*.undefined_codes",
        ],
        "samples.json": ["*.undefined_codes", "*.*.undefined_codes"],
        "crops.csv": ["reason_codes"],
        "curves.json": [
            "note_codes",
            "*.*.undefined_codes",
            "*.*.*.warning_codes",
            "*.*.classes.*.undefined_codes",
            "*.*.classes.*.*.warning_codes",
        ],
        "slices.json": [
            "note_codes",
            "columns.*.*.*.*.*.warning_codes",
            "columns.*.*.*.*.classes.*.*.warning_codes",
        ],
        "slices.csv": ["warning_codes"],
    },
}

# By method version: the whole files that it added to an evaluation.
_FILES = {
    2: [
        *holdout_objects.FILES,
        *holdout_design.FILES,
        "crops.csv",
        "curves.json",
        "curves.csv",
        "scores/*",
        "slices.json",
        "slices.csv",
    ]
}

# By method version: the notes that no earlier one writes.
_CODES: dict[int, list[str]] = {
    2: [
        "predictions-without-data",
        "no-pixel-in-denominator",
        "crops-overlap-reference",
        "crops-overlap-one-another",
        "datum-grid-missing",
        "datum-shift-unknown",
        "rate-intervals-korn-graubard",
        "rate-intervals-rao-wu",
        "rate-intervals-percentile",
        *holdout_objects.CODES,
        *holdout_design.CODES,
        "one-review",
        "no-marked-pixel",
        "undefined-either-way",
        "majority-labels",
        "disputes-adjudicated",
        "disputes-without-ruling",
        "rulings-settle-no-object",
        "pixels-without-class-unscored",
        "mean-iou-depends-on-classes",
        "class-predictions-without-data",
        "classes-only-predicted",
        "mean-iou-of-rare-classes",
        "no-scored-pixel",
        "highest-class-wins",
        "curves-are-descriptive",
        "curves-on-partial-labels",
        "curves-one-against-the-rest",
        "curve-needs-complete-labels",
        "scores-in-few-levels",
        "verdict-within-rounding",
        "no-scores",
        "baseline-has-no-scores",
        "no-positive-pixel",
        "slices-not-adjusted",
    ],
}


def _fields_by_class(name: str) -> list[str]:
    holders = [
        "results.*",
        "delta",
        "differences.*",
        "intervals.results.*",
        "intervals.delta",
        "intervals.differences.*",
        "disputes.ranges.*",
    ]
    paths = []
    for holder in holders:
        paths += [f"{holder}.classes.*.{name}", f"{holder}.classes.*.undefined_codes.{name}"]
    return paths


def _fields_of_a_rate(name: str) -> dict[str, list[str]]:
    points = f"{name}_percentage_points"
    return {
        _REPORT: [
            f"results.*.totals.{name}",
            f"results.*.undefined_codes.{name}",
            f"undefined_codes.{name}",
            f"delta.{name}",
            f"delta.{points}",
            f"differences.*.{name}",
            f"differences.*.{points}",
            f"intervals.results.*.{name}",
            f"intervals.delta.{name}",
            f"intervals.differences.*.{name}",
            f"disputes.ranges.*.{name}",
            f"disputes.ranges.*.undefined_codes.{name}",
            *_fields_by_class(name),
            *_fields_by_class(points),
        ],
        "samples.json": [f"*.*.{name}", f"*.*.undefined_codes.{name}"],
        "groups.csv": [name],
    }


def _additions(*, freeze_report: str | None, evaluates: bool) -> dict[int, Addition]:
    """Those of a job that writes a freeze report at this path, or evaluates, or does both."""
    added: list[tuple[int, dict[str, list[str]]]] = []
    if freeze_report:
        for version, paths in _OF_A_FREEZE.items():
            added.append((version, {freeze_report: paths}))
    if evaluates:
        added += _OF_AN_EVALUATION.items()
        # By name, as the registry finds a job: the verifier imports no job family.
        for rate in pkgutil.resolve_name("jobs.positive_holdout.scoring.rates:RATES"):
            if rate.added_in > 1:
                added.append((rate.added_in, _fields_of_a_rate(rate.name)))

    fields: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for version, by_file in added:
        for file, paths in by_file.items():
            fields[version][file] += paths

    additions = {}
    for version in sorted({*fields, *_CODES}):
        files = _FILES.get(version, []) if evaluates else []
        additions[version] = Addition(dict(fields[version]), codes=_CODES.get(version, []), files=files)
    return additions


ADDITIONS: Additions = {
    "freeze-positive-holdout": _additions(freeze_report=_FREEZE_REPORT, evaluates=False),
    "evaluate-positive-holdout": _additions(freeze_report=None, evaluates=True),
    "positive-holdout": _additions(freeze_report=f"frozen/{_FREEZE_REPORT}", evaluates=True),
}

ERRATA: list[Erratum] = [
    *holdout_models.ERRATA,
    Erratum(
        name="leak-through-a-crop",
        corrected_in={"freeze-positive-holdout": 2, "positive-holdout": 2},
        figures=r"[^:]+, sample [^:]+: its image overlaps the held-out ",
        why=(
            "A reference's image was cut from a held-out crop's own file, or the other way round. The two "
            "share pixels, so the crop was not held out, and the figures may flatter the model."
        ),
        touches="jobs.positive_holdout.separation.errata:was_cut_from_a_crop",
    ),
    Erratum(
        name="leak-through-an-id",
        corrected_in={"freeze-positive-holdout": 2, "positive-holdout": 2},
        figures=r"[^:]+, sample [^:]+: shares the (building|spatial group) '-?\d+' with the held-out ",
        why=(
            "A building or a spatial group was 7 in one snapshot and 7.0 in the other, and so passed for "
            "two. The crop was not held out, and the figures may flatter the model."
        ),
        touches="jobs.positive_holdout.separation.errata:names_a_place_by_a_decimal",
    ),
]
