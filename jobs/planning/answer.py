"""A plan in words, and as JSON."""

import math
from dataclasses import asdict

from jobs.notes import with_codes
from jobs.notes.numbers import number, with_limits
from jobs.planning.plan import Plan

NOTABLE_ALLOWANCE = 1.1


def as_document(plan: Plan) -> dict[str, object]:
    subject, goal, prospect = plan.subject, plan.goal, plan.prospect
    has_target = math.isfinite(goal.target)
    return {
        "kind": goal.kind,
        "figure": subject.name,
        "size": prospect.size,
        "unit": subject.unit,
        "items": _items(plan),
        "allocation": plan.allocation,
        "level": subject.level,
        "target": goal.target if has_target else None,
        "chance": prospect.chance if has_target else None,
        "wanted_chance": goal.chance,
        "assured": prospect.assured,
        "typical_interval": [-prospect.below, prospect.above],
        "simulated_studies": prospect.studies,
        "variance_allowance": subject.population.allowance,
        "pilot": asdict(subject.pilot) if subject.pilot else None,
        **with_codes("warnings", plan.notes),
    }


def as_lines(plan: Plan) -> list[str]:
    subject, prospect = plan.subject, plan.prospect
    amount = f"{prospect.size:,} {subject.unit}"
    if items := _items(plan):
        amount += f", or about {items:,} items"
    typical = "If the pilot is typical, the interval" if subject.pilot else "A typical interval"
    lines = [
        f"With {amount}:" if plan.is_of_given_size else f"Label {amount}.",
        _promise(plan),
        f"{typical} reaches {number(prospect.below, 2)} below the estimate, "
        f"and {number(prospect.above, 2)} above it.",
    ]
    if pilot := subject.pilot:
        found = with_limits(pilot.estimate, pilot.ci, number)
        lines.append(f"The pilot has {pilot.units:,}, and gives {found}.")
        if subject.population.allowance >= NOTABLE_ALLOWANCE:
            lines.append(
                f"The plan allows for {subject.population.allowance:.1f} times the variance that it shows, "
                "since a larger study will meet worse cases."
            )
    if allocation := plan.allocation:
        lines.append("In each stratum:")
        lines += [f"  {name}: {size:,}" for name, size in allocation.items()]
    lines += [f"Warning: {note}" for note in plan.notes]
    return lines


def _promise(plan: Plan) -> str:
    goal, prospect = plan.goal, plan.prospect
    interval = f"the {100 * plan.subject.level:g}% interval"
    chance = prospect.chance if math.isfinite(goal.target) else goal.chance
    studies = f"In about {chance:.0%} of such studies"
    if goal.kind == "difference":
        return f"{studies}, {interval} detects a difference of {number(goal.target)} in {plan.subject.name}."
    margin = goal.target if math.isfinite(goal.target) else prospect.assured
    return f"{studies}, {interval} of {plan.subject.name} has a margin of ±{number(margin, 3)} or less."


def _items(plan: Plan) -> int | None:
    if plan.subject.items_a_unit is None:
        return None
    return round(plan.prospect.size * plan.subject.items_a_unit)
