"""`plan margin`: how much to label for an interval of a wanted width."""

from pathlib import Path
from typing import Annotated

import typer

from jobs.cli.options import JsonFlag
from jobs.cli.plan import shared_options as shared
from jobs.cli.plan.shared_options import option


def command(
    context: typer.Context,
    margin: Annotated[float | None, option("M", "Half the interval's width: 0.03 for ±3 points.")] = None,
    share: Annotated[float | None, option("P", "A guess at the share, such as a recall of 0.9.")] = None,
    sd: Annotated[float | None, option("SD", "For a mean: a guess at the items' standard deviation.")] = None,
    cluster_size: shared.ClusterSize = None,
    correlation: shared.Correlation = None,
    size_spread: shared.SizeSpread = None,
    prevalence: shared.Prevalence = None,
    strata_sizes: Annotated[
        Path | None, option("TABLE", "For a map: each class's stratum, pixels and guessed users_accuracy.")
    ] = None,
    least: Annotated[int | None, option("N", "The fewest units in one of its strata. Default: 50.")] = None,
    pilot: shared.Pilot = None,
    figure: shared.Figure = None,
    inputs: shared.Inputs = None,
    population_size: shared.PopulationSize = None,
    chance: Annotated[float, typer.Option(help="The share of studies that must reach the margin.")] = 0.8,
    level: shared.Level = None,
    size: shared.Size = None,
    seed: shared.Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Work out how many items or clusters give an interval of a wanted margin, from guesses or a pilot."""
    shared.answer({"kind": "margin", **context.params}, as_json)
