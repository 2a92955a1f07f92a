"""The kinds of study that `rate serve KIND` can serve, one file each.

A file has a function `describe`. Its parameters are that kind's options, declared as for any Typer command,
its docstring is the help, and it returns a `jobs.rating.study.RatingStudy`. The server's own options are
added to them: `--ratings`, `--rubric`, `--host`, `--port`, `--url` and `--links`.
"""

DEFAULT = "clips"  # where the first word after `rate serve` is an option

# The file's name, and its line in the help.
STUDIES = {
    "clips": "The clips of a warning study or a state validation. This is the default.",
    "area": "The sampled pixels of a map, each on its imagery.",
    "holdout": "The regions that a holdout's reviewers dispute, for an adjudicator.",
}
