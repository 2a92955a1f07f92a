"""Reads the replicate weights that came with a survey, and works out their scale and their clusters."""

import re
from fnmatch import fnmatchcase

import numpy as np

from jobs.bootstrap import wordings
from jobs.bootstrap.survey.options import ReplicateWeights
from jobs.formats.tables import Table
from jobs.notes import Note
from jobs.stats.arrays import Floats, Integers
from jobs.stats.exact import exact_sum
from jobs.stats.used_rows import MAX_MAGNITUDE
from services.errors import InputError

MAX_REPLICATES = 5_000
MAX_WEIGHTS = 50_000_000  # rows × replicates
# A replicate drops, keeps or raises a row. Later adjustments move its factor a little, but not past these.
DROPPED_BELOW = 0.75
RAISED_ABOVE = 1.24
PLAUSIBLE_RATIO = 1.25  # between the full weights' sum and the replicates' mean sum
FITTING_SPREAD = 1.4  # in standard errors. The nearest mix-up, BRR for Fay's 0.3, is just beyond it
RANK_TOLERANCE = 1e-5  # as in R's survey package


def replicate_columns(table: Table, asked: ReplicateWeights, weight: str) -> list[str]:
    """The columns, as the table spells them. A pattern's come in the order of their numbers."""
    full_weights = table.find(weight)
    names: list[str] = []
    for pattern in asked.columns:
        if table.has(pattern) or not re.search(r"[*?[]", pattern):
            names.append(_one_column(table, pattern))
            continue
        matches = [name for name in table.columns if fnmatchcase(name.lower(), pattern.lower())]
        matches = [name for name in matches if name != full_weights]
        if not matches:
            raise InputError(f"{table.where}: no column matches --replicate-weights {pattern!r}.")
        _refuse_unnumbered(table, pattern, matches)
        names += sorted(matches, key=lambda name: (len(name), name.lower()))

    if full_weights in names or len(set(names)) < len(names):
        raise InputError("--replicate-weights: name each replicate once, and leave the full weights out.")
    if not 2 <= len(names) <= MAX_REPLICATES:
        raise InputError(
            f"--replicate-weights: give from 2 to {MAX_REPLICATES:,} columns, not {len(names):,}."
        )
    if len(names) * len(table) > MAX_WEIGHTS:
        raise InputError(
            f"{table.where}: {len(table):,} rows of {len(names):,} replicate weights pass the limit of "
            f"{MAX_WEIGHTS:,} values."
        )
    return names


def _one_column(table: Table, name: str) -> str:
    is_prefix = any(column.lower().startswith(name.lower()) for column in table.columns)
    if is_prefix and not table.has(name):
        raise InputError(f"{table.where}: has no column {name!r}. For all that start so, give '{name}*'.")
    return table.find(name)


def _refuse_unnumbered(table: Table, pattern: str, matches: list[str]) -> None:
    """`rep*` also matches `reported`, which would pass for a replicate with a huge deviation."""
    stems = {re.sub(r"\d+", "#", name.lower()): name for name in matches}
    if len(stems) > 1:
        first, second, *_ = stems.values()
        raise InputError(
            f"{table.where}: --replicate-weights {pattern!r} matches both {first} and {second}, which differ "
            "in more than a number. Give a narrower pattern, such as 'rep[0-9]*', or name each column."
        )


def read_factors(table: Table, names: list[str], weights: Floats) -> Floats:
    """Each replicate's weights over the full ones: a row a replicate. A row that weighs nothing gets 1."""
    has_weight = weights > 0
    factors = np.ones((len(names), len(weights)))
    mean_sum = 0.0
    for place, name in enumerate(names):
        replicate = table.numbers(name).to_numpy()
        table.refuse(np.abs(replicate) > MAX_MAGNITUDE, name, f"is over the limit of {MAX_MAGNITUDE:g}.")
        table.refuse(~has_weight & (replicate != 0), name, "is not 0, although the row's full weight is.")
        np.divide(replicate, weights, out=factors[place], where=has_weight)
        mean_sum += exact_sum(replicate) / len(names)

    full_sum = exact_sum(weights)
    if not full_sum / PLAUSIBLE_RATIO <= mean_sum <= full_sum * PLAUSIBLE_RATIO:
        raise InputError(
            f"{table.where}: the replicate weights add up to {mean_sum:,.6g} on average, and the full "
            f"weights to {full_sum:,.6g}. If they are only factors, multiply each by the full weight first."
        )
    return factors


def clusters_by_pattern(factors: Floats) -> Integers:
    """Rows that the replicates drop and raise together are one cluster. -1 marks a row that none moves.

    The variance needs no clusters. The warnings of too few, and the interval of a share, do.
    """
    is_dropped = factors < DROPPED_BELOW
    # In a jackknife every row is dropped once, and what raises the others may lie near any threshold.
    is_raised = (factors > RAISED_ABOVE) & ~is_dropped.any(axis=0)
    patterns = np.packbits(np.vstack([is_dropped, is_raised]), axis=0).T
    _, clusters = np.unique(patterns, axis=0, return_inverse=True)
    return np.where(patterns.any(axis=1), clusters, -1)


def scales_of(asked: ReplicateWeights, count: int) -> Floats:
    """What each replicate's squared deviation is multiplied by."""
    if asked.method is None:
        if len(asked.scales) not in (1, count):
            raise InputError(
                f"--replicate-scale: has {len(asked.scales)} values for {count} replicates. "
                "Give one, or one each."
            )
        return np.resize(asked.scales, count)
    by_method = {
        "jk1": (count - 1) / count,
        "jk2": 1.0,
        "brr": 1 / count,
        "fay": 1 / (count * (1 - (asked.rho or 0)) ** 2),
        "sdr": 4 / count,
        "bootstrap": 1 / count,  # the squares are about the full estimate, so no freedom is lost to a mean
    }
    return np.full(count, by_method[asked.method])


def scale_notes(factors: Floats, scales: Floats) -> list[Note]:
    """By every method, Σ scale · (factor − 1)² is about 1 for a row. With another's scale it is not."""
    spreads = np.zeros(factors.shape[1])
    for scale, of_replicate in zip(scales, factors, strict=True):
        spreads += scale * (of_replicate - 1) ** 2
    moved = spreads[spreads > 0]
    if not len(moved):
        return []
    times = float(np.sqrt(np.median(moved)))
    if 1 / FITTING_SPREAD <= times <= FITTING_SPREAD:
        return []
    return [wordings.UNFITTING_SCALE(times=times)]


def freedom_of(factors: Floats) -> int:
    """One less than the number of independent replicates, as in R's survey package."""
    rank = np.linalg.matrix_rank(factors, rtol=RANK_TOLERANCE)
    return max(1, int(rank) - 1)
