"""`map-sample` and `map-accuracy` began at method version 2. Their fields of codes are listed."""

from jobs.evidence.methods.addition import Addition, Additions

_FIRST_SAMPLE = Addition(
    fields={"design.json": ["caution_codes"]},
    codes=[
        "map-sample-class-hardly-drawn",
        "map-sample-few-units",
        "map-sample-files-disagree",
        "map-sample-keep-blind",
        "map-sample-no-data",
        "map-sample-no-georeferencing",
        "map-sample-region-beyond-map",
        "map-sample-region-without-grid",
    ],
)
_FIRST_ACCURACY = Addition(
    fields={
        "results.json": [
            "caution_codes",
            "limitation_codes",
            "overall_accuracy.reason_code",
            "classes.*.*.reason_code",
        ]
    },
    codes=[
        "area-class-not-found",
        "area-class-not-shown",
        "area-design-taken-on-trust",
        "area-equal-pixels",
        "area-few-tiles",
        "area-labels-not-placed",
        "area-labels-taken-as-true",
        "area-no-data",
        "area-no-omission-seen",
        "area-no-standard-error",
        "area-rated-blind",
        "area-rating-open",
        "area-strata-are-not-classes",
        "area-stratum-of-one",
        "area-unlabelled",
        "area-whole-tiles-missed",
        "table-hidden-rows",
    ],
)

ADDITIONS: Additions = {"map-sample": {2: _FIRST_SAMPLE}, "map-accuracy": {2: _FIRST_ACCURACY}}
