"""The job `map` began at method version 2. Its fields of codes are listed, so that their words may change."""

from jobs.evidence.methods.addition import Addition, Additions

ADDITIONS: Additions = {
    "map": {2: Addition(fields={"map.json": ["warning_codes", "limitation_codes"]})},
}
