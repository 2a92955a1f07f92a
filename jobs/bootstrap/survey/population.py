"""Reads the population's size, for the finite-population correction."""

from dataclasses import replace

import numpy as np

from jobs.bootstrap import wordings
from jobs.formats.tables import Table
from jobs.notes import Note
from jobs.stats import Design, Sample
from jobs.stats.arrays import Floats, Integers
from services.errors import InputError

NOTICEABLE_FRACTION = 0.05  # below it, the correction hardly changes an interval
HEAVIER_THAN_CLUSTERS = 1.25  # weights this far above N / n suggest a second stage of sampling


def with_population(table: Table, sample: Sample, size: int | str, has_weights: bool) -> Sample:
    """Rows with no weights of their own get N / n, so that totals are the population's."""
    design = sample.design
    strata = _strata_of_rows(sample)
    if isinstance(size, str):
        populations = _sizes_in_column(table, size, design, strata)
    elif size < design.clusters:
        raise InputError(
            f"--population-size {size}: the sample alone has {design.clusters:,} clusters. "
            "Give the population's clusters, or its rows if there is no --cluster."
        )
    else:
        populations = np.array([float(size)])

    design = replace(design, populations=tuple(populations.tolist()))
    weights = sample.weights if has_weights else (populations / design.sizes)[strata]
    return Sample.numbered(design, sample.clusters, weights)


def second_stage_notes(sample: Sample) -> list[Note]:
    """The correction is for whole clusters. It takes off too much if their rows were sampled too."""
    design = sample.design
    strata = _strata_of_rows(sample)
    fractions = np.divide(design.sizes, design.populations)
    is_heavier = sample.weights * fractions[strata] > HEAVIER_THAN_CLUSTERS
    is_affected = is_heavier & (fractions[strata] > NOTICEABLE_FRACTION)
    if 2 * np.count_nonzero(is_affected) < len(strata):
        return []
    return [wordings.SECOND_STAGE()]


def _strata_of_rows(sample: Sample) -> Integers:
    sizes = sample.design.sizes
    strata: Integers = np.repeat(np.arange(len(sizes)), sizes)[sample.clusters]
    return strata


def _sizes_in_column(table: Table, name: str, design: Design, strata: Integers) -> Floats:
    sizes: Floats = table.numbers(name).to_numpy()
    _, first_rows = np.unique(strata, return_index=True)
    populations = sizes[first_rows]
    scope = "of its stratum" if design.strata else "of the table, which has no --strata"
    table.refuse(
        sizes != populations[strata], name, f"differs from the first row {scope}. Give them all one size."
    )
    table.refuse(
        sizes < np.array(design.sizes)[strata],
        name,
        "is fewer than the clusters that were sampled. Give the population's clusters, and not a fraction.",
    )
    return populations
