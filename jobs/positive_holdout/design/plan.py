"""The part of a plan that turns the counts of the sampled tiles into figures for the whole map."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from jobs.positive_holdout.design.figures import MapFigures
from jobs.positive_holdout.design.naming import figure_names
from jobs.positive_holdout.disputes.figures import Disputes, disputes_of
from jobs.positive_holdout.disputes.stage import Disputed, Undecided
from jobs.positive_holdout.failures.crops import CountedCrop, class_names
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.class_evaluation import ClassEvaluation
from jobs.positive_holdout.scoring.class_intervals import figure_key
from jobs.positive_holdout.scoring.evaluation import Evaluation
from jobs.positive_holdout.scoring.intervals import change_key, rate_key
from jobs.positive_holdout.scoring.rates import Confusion, rates_with_intervals
from jobs.stats import Estimate

E = TypeVar("E", Evaluation, ClassEvaluation)


def map_figures(protocol: Protocol, crops: Sequence[CountedCrop]) -> MapFigures | None:
    """None unless the protocol has a design."""
    design = protocol.design
    if design is None:
        return None
    counts = {}
    for role in protocol.roles:
        by_class = {}
        for index, name in enumerate(class_names(protocol)):
            by_class[name] = {crop.record.id: crop.counts[role][index] for crop in crops}
        counts[role] = by_class
    mappers = [role for role in protocol.roles if protocol.checkpoint_sha256[role] == design.sample.map.model]
    return MapFigures(design, counts, mappers)


def for_the_map(evaluation: E, figures: MapFigures | None, disputed: Sequence[Disputed]) -> E:
    """With a design, its estimates take the place of the crops' own wherever the report shows one."""
    if figures is None:
        return evaluation
    protocol = evaluation.protocol
    estimates = _of_classes(figures, protocol) if protocol.classes else _of_target(figures, protocol)
    disputes = _weighted_disputes(evaluation.cohort, figures, disputed)
    return replace(evaluation, estimates=estimates, disputes=disputes)


def _of_target(figures: MapFigures, protocol: Protocol) -> dict[str, Estimate]:
    [target] = figures.classes
    estimates = {}
    for rate in rates_with_intervals(complete_labels=True):
        for role in protocol.roles:
            estimates[rate_key(role, rate)] = figures.interval(role, (rate.name, target))
        for role in protocol.roles[1:]:
            estimates[change_key(role, rate)] = figures.change(role, (rate.name, target))
    return estimates


def _of_classes(figures: MapFigures, protocol: Protocol) -> dict[str, Estimate]:
    estimates = {}
    for name in figure_names(protocol, rates_with_intervals(complete_labels=True)):
        for role in protocol.roles:
            estimates[figure_key(role, name)] = figures.interval(role, name)
        for role in protocol.roles[1:]:
            estimates[figure_key(role, name, is_change=True)] = figures.change(role, name)
    return estimates


def _weighted_disputes(cohort: Cohort, figures: MapFigures, disputed: Sequence[Disputed]) -> Disputes | None:
    """The range of a figure must hold its estimate, so it rests on the map's totals, in whole pixels."""
    tiles = figures.tiles
    weight_of = {}
    for unit, weight in zip(tiles.units, tiles.weights, strict=True):
        weight_of[figures.design.crops.get(unit.id)] = weight

    weighted = list(disputed)
    for index, (record, crop) in enumerate(zip(cohort.eligible, disputed, strict=False)):
        totals = np.rint(weight_of[record.id] * np.array(crop.undecided)).astype(int).tolist()
        undecided = []
        for of_model in totals:
            undecided.append([Undecided(*of_class) for of_class in of_model])
        weighted[index] = crop.model_copy(update={"undecided": undecided})

    scored = {}
    for role, by_class in figures.tile_counts.items():
        sums = [np.rint(counts.scored @ tiles.weights) for counts in by_class.values()]
        scored[role] = [Confusion(*cells.astype(int).tolist()) for cells in sums]
    return disputes_of(cohort, weighted, scored)
