"""`plan warning-study`: the clips that the repaired design needs."""

from dataclasses import asdict
from typing import Annotated

import typer

from jobs.cli import terminal
from jobs.warning_study.planning.clips import Guesses, plan_clips
from jobs.warning_study.protocol.study import Analysis


def command(
    hours: Annotated[
        float, typer.Option(help="The test hours of one regime. Take the regime with fewest events.")
    ],
    events_per_hour: Annotated[float, typer.Option(help="A guess at the real events an hour.")],
    alerts_per_hour: Annotated[
        float, typer.Option(help="The alerts of all systems, counting those within 10 s of each other once.")
    ] = 40,
    flagged: Annotated[
        float, typer.Option(help="A guess at the share of events that any system warns of.")
    ] = 0.85,
    recall: Annotated[float, typer.Option(help="A guess at one system's recall.")] = 0.5,
    devices: Annotated[int, typer.Option(help="The devices of the test split.")] = 30,
    span: Annotated[float, typer.Option(help="The seconds of a span, as in study.toml.")] = 10,
    margin: Annotated[float, typer.Option(help="Half the wanted width of recall's 95% interval.")] = 0.15,
    as_json: Annotated[bool, typer.Option("--json", help="Print the plan as JSON.")] = False,
) -> None:
    """Work out the clips that a warning study's repaired design needs, to measure recall to a margin."""
    guesses = Guesses(hours, events_per_hour, alerts_per_hour, flagged, recall, devices, span)
    plan = plan_clips(guesses, margin)
    if as_json:
        terminal.show_json({**asdict(plan), "guesses": asdict(guesses)})
        return

    terminal.show(
        f"Rate {plan.clips:,} clips in each regime. They should hold about {plan.events:.0f} events, and "
        f"give a recall near {recall:.0%} to ±{100 * plan.margin:.1f} points."
    )
    terminal.show("Put this in study.toml before you run operating-points:\n")
    terminal.show('[sampling]\ndesign = "repaired"')
    terminal.show(f"alert_clips = {plan.alert_clips}\nsilent_spans = {plan.silent_spans}")
    if span != Guesses.span:
        terminal.show(f"span = {span:g}")
    terminal.show(
        f"\nIt assumes {devices:,} like devices and {alerts_per_hour:g} alerts an hour, which flag "
        f"{flagged:.0%} of the events. Wrong guesses mainly change the intervals' width."
    )
    needed = Analysis().descriptive_below
    if plan.events < needed:
        terminal.say(f"Caution: a regime with under {needed} events is only descriptive. Narrow the margin.")
