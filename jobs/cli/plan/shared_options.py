"""The options that `plan margin` and `plan difference` share, and how both answer."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jobs.cli.terminal import show, show_json


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


Pilot = Annotated[
    Path | None, option("BUNDLE", "Plan from a run of the bootstrap, holdout, ink or map-accuracy job.")
]
Figure = Annotated[str | None, option("NAME", "Which of its figures. Leave it out to see them all.")]
Inputs = Annotated[list[Path] | None, option("DIR", "Holds inputs that the pilot's bundle does not carry.")]
ClusterSize = Annotated[float | None, option("M", "The mean number of items in an image, person or site.")]
Correlation = Annotated[float | None, option("RHO", "How alike one cluster's items are, from 0 to 1.")]
SizeSpread = Annotated[
    float | None, option("CV", "The sizes' standard deviation over their mean. Default: 0.5.")
]
Prevalence = Annotated[
    float | None, option("P", "The share of items that the figure counts: for a recall, the positives.")
]
PopulationSize = Annotated[int | None, option("N", "All the clusters there are, for a finite population.")]
Level = Annotated[float | None, option("L", "The interval's confidence level. Default: 0.95.")]
Size = Annotated[int | None, option("N", "Do not search, but say what this many clusters or items give.")]
Seed = Annotated[int, typer.Option(help="Decides the simulated studies.")]


def answer(options: dict[str, Any], as_json: bool) -> None:
    # Imported here so that --help needs no NumPy.
    from jobs.planning.answer import as_document, as_lines
    from jobs.planning.plan import make_plan
    from jobs.planning.request import Request

    plan = make_plan(Request.checked(**options))
    if as_json:
        show_json(as_document(plan))
    else:
        show("\n".join(as_lines(plan)))
