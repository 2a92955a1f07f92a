"""What method version 2 added to an evaluation whose protocol has a design."""

FILES = ["tiles.csv"]

CODES = [
    "population-whole-map",
    "population-region",
    "estimates-describe-the-map",
    "rate-intervals-stratified",
    "counts-describe-the-sample",
    "models-see-single-tiles",
    "sampled-tiles-unscored",
    "sampled-pixels-unscored",
    "assumes-unscored-tiles-alike",
    "strata-without-scored-tile",
    "strata-with-one-scored-tile",
    "class-not-on-the-map",
]

REPORT_FIELDS = [
    "design",
    "design.area.*.warning_codes",
    "design.area.*.undefined_codes",
    "intervals.results.*.*.bounds_ci",
    "intervals.results.*.classes.*.*.bounds_ci",
]
