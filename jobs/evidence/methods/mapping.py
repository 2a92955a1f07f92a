"""The job `map` began at method version 2. Its fields of codes are listed, so that their words may change."""

from jobs.evidence.methods.addition import Addition, Additions

_FIRST = Addition(
    fields={"map.json": ["warning_codes", "limitation_codes"]},
    codes=[
        "map-has-no-accuracy",
        "map-other-bands",
        "map-other-resolution",
        "map-other-window",
        "map-pixels-are-no-area",
    ],
)

ADDITIONS: Additions = {"map": {2: _FIRST}}
