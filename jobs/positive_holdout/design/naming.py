"""Which figures a study has, and where each stands in the JSON report."""

from collections.abc import Sequence
from typing import Any

from jobs.positive_holdout.design.figures import Name
from jobs.positive_holdout.failures.crops import class_names
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.class_figures import OVERALL_LABELS
from jobs.positive_holdout.scoring.rates import Rate


def figure_names(protocol: Protocol, rates: Sequence[Rate]) -> list[Name]:
    names: list[Name] = [(overall, None) for overall in OVERALL_LABELS] if protocol.classes else []
    for of_class in class_names(protocol):
        names += [(rate.name, of_class) for rate in rates]
    return names


def holder_of(name: Name, protocol: Protocol, fields: dict[str, Any], overall: dict[str, Any]) -> Any:
    """A class's figures are in `fields["classes"]`. The others are in `overall`."""
    _, of_class = name
    return fields["classes"][of_class] if protocol.classes and of_class else overall
