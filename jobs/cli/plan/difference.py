"""`plan difference`: how much to label to tell two models apart."""

from typing import Annotated

import typer

from jobs.cli.options import JsonFlag
from jobs.cli.plan import shared_options as shared
from jobs.cli.plan.shared_options import option


def command(
    context: typer.Context,
    gain: Annotated[
        float | None, option("D", "The true difference to detect: 0.03 for 3 points. Default: the pilot's.")
    ] = None,
    share: Annotated[float | None, option("P", "A guess at the baseline's share, such as 0.9.")] = None,
    disagreement: Annotated[
        float | None,
        option(
            "P", "The share of items that just one model gets right. Default: as if they err independently."
        ),
    ] = None,
    sd: Annotated[
        float | None, option("SD", "For means: the standard deviation of an item's difference.")
    ] = None,
    cluster_size: shared.ClusterSize = None,
    correlation: shared.Correlation = None,
    size_spread: shared.SizeSpread = None,
    prevalence: shared.Prevalence = None,
    pilot: shared.Pilot = None,
    figure: shared.Figure = None,
    inputs: shared.Inputs = None,
    population_size: shared.PopulationSize = None,
    power: Annotated[float, typer.Option(help="The share of studies that must detect it.")] = 0.8,
    level: shared.Level = None,
    size: shared.Size = None,
    seed: shared.Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Work out how many items or clusters detect a difference between two models that see the same ones."""
    shared.answer({"kind": "difference", "chance": power, **context.params}, as_json)
