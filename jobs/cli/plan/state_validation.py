"""`plan state-validation`: an allocation of windows that measures recall to a margin."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from jobs.cli import terminal
from jobs.formats.tables import read_table
from jobs.runtime import Submission
from jobs.warning_study.planning.windows import WindowPlan, plan_windows
from jobs.warning_study.protocol import options
from jobs.warning_study.protocol.registration import STUDY, read_study
from jobs.warning_study.state.drawing import FRAME
from jobs.warning_study.state.frame import COLUMNS, Frame


def command(
    study: options.StudyFile,
    frame: Annotated[Path, typer.Option(help="The table that state-sample will draw from.")],
    prevalence: Annotated[
        float,
        typer.Option(
            help="A guess at the share of rows to which raters would say yes, for the rarest truth."
        ),
    ],
    recall: Annotated[float, typer.Option(help="A guess at the recall of that truth.")] = 0.8,
    margin: Annotated[float, typer.Option(help="Half the wanted width of recall's 95% interval.")] = 0.15,
    as_json: Annotated[bool, typer.Option("--json", help="Print the plan as JSON.")] = False,
) -> None:
    """Work out an allocation of a state validation's windows that measures recall to a margin."""
    inputs = Submission().inputs
    inputs.add_file(STUDY, study)
    inputs.add_file(FRAME, frame)
    settings = read_study(inputs)
    table = read_table(frame, inputs.where(FRAME), COLUMNS)
    rows = Frame.read(table, settings.state, settings.regimes)
    plan = plan_windows(rows, settings.state, prevalence=prevalence, recall=recall, margin=margin)
    if as_json:
        terminal.show_json(asdict(plan))
    else:
        _show(plan, recall)


def _show(plan: WindowPlan, recall: float) -> None:
    terminal.show(
        f"Rate {plan.windows:,} windows. They should give a recall near {recall:.0%} to "
        f"±{100 * plan.margin:.1f} points, where the study's present allocation gives "
        f"±{100 * plan.present_margin:.1f}."
    )
    terminal.show("Put this in study.toml before you run state-sample:\n")
    terminal.show(f"[state]\ncap = {plan.cap}\n\n[state.allocation]")
    for cell, windows in plan.allocation.items():
        terminal.show(f"{json.dumps(cell, ensure_ascii=False)} = {windows}")
    if plan.rows_in_no_cell:
        terminal.say(
            f"\nCaution: {plan.rows_in_no_cell:,} rows are in no cell, so no figure will include them."
        )
