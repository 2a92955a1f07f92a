"""Generators of synthetic examples.

A demo is a function that writes its inputs and a `jobs.toml` into the folder that it is given, and
yields the arguments of each `submit` to run there, in order. It resumes when that run has ended, so it
can read one job's output to write the next one's input.
"""

DEMOS: dict[str, str] = {
    "positive-holdout": "jobs.demo.positive_holdout:demo",
    "map": "jobs.demo.mapping:demo",
    "area": "jobs.demo.area:demo",
    "ink-validation": "jobs.demo.ink_validation:demo",
    "ink-ranking": "jobs.demo.ink_ranking:demo",
    "bootstrap": "jobs.demo.bootstrap:demo",
    "warning-study": "jobs.demo.warning_study:demo",
    "state-validation": "jobs.demo.state_validation:demo",
}
